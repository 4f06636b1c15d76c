BUILD ?= build
CFLAGS ?= -O2 -g -flto=auto -D_FORTIFY_SOURCE=2
NGINX_SRC ?= /usr/share/nginx/src
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc) --no-print-directory
endif

LIBRARIES := libpq libuv yajl libcrypto libsodium inih libutf8proc md4c md4c-html libgit2 yaml-0.1 libpcre2-8 liburiparser libqrencode libxxhash libcurl zlib
MIGRATIONS := $(sort $(wildcard sql/*.sql))
LANGUAGE = -std=c11 -D_GNU_SOURCE -Iengine $(shell pkg-config --cflags $(LIBRARIES)) \
	'-DEACH_MIGRATION(X)=$(patsubst sql/%.sql,X(%),$(MIGRATIONS))'
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
HARDENING := -fstack-protector-strong -fstack-clash-protection -fPIE
LINK = -pie -pthread -Wl,-z,relro,-z,now,--as-needed $(shell pkg-config --libs $(LIBRARIES)) -lstemmer -lhttp_parser -lm

ENGINE_SOURCES := $(sort $(shell find engine -name '*.c'))
ENGINE_OBJECTS := $(ENGINE_SOURCES:%.c=$(BUILD)/%.o)
MODULE_SOURCES := config $(wildcard ngx_mcp_module/*.[ch] engine/link/wire.* engine/link/revoked.*) \
	engine/accounts/scope.h

PACKAGES := build-essential pkg-config nginx nginx-dev postgresql openssl curl acl libyajl-dev \
	libxxhash-dev libstemmer-dev libssl-dev libpq-dev libuv1-dev libsodium-dev libinih-dev libutf8proc-dev libmd4c-dev \
	libmd4c-html0-dev libhttp-parser-dev bubblewrap \
	zlib1g-dev libzip-dev libxml2-dev poppler-utils \
	libyaml-dev libpcre2-dev libgit2-dev liburiparser-dev libqrencode-dev libcurl4-openssl-dev

.PHONY: all engine module sanitized deps demo clean FORCE
all: engine module
engine: $(BUILD)/ngx-mcp
module: $(BUILD)/ngx_http_mcp_module.so

# The engine that the tests run: build/sanitized/ngx-mcp. Its reports need only line numbers.
SANITIZED = $(MAKE) BUILD=$(BUILD)/sanitized \
	CFLAGS='-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'
sanitized:
	+$(SANITIZED) engine

$(BUILD)/ngx-mcp: $(ENGINE_OBJECTS)
	@echo "LINK $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

# The compiler does not report embedded files, so an object depends on all that lie beside it.
.SECONDEXPANSION:
$(BUILD)/%.o: %.c $$(wildcard $$(addprefix $$(dir $$*)*.,sql json html css txt md))
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# These two libraries are loaded only in the sandbox, by the names that linking would have used.
soname = $(shell objdump -p $$($(CC) -print-file-name=$(1).so) | sed -n 's/ *SONAME *//p')
%/extract/package.o %/extract/package.ok: LANGUAGE += $(shell pkg-config --cflags libzip libxml-2.0) \
	'-DLIBZIP_SONAME="$(call soname,libzip)"' '-DLIBXML2_SONAME="$(call soname,libxml2)"'

$(BUILD)/engine/db/migrate.o: sql $(MIGRATIONS)

# It changes when NGINX_SRC does, or the nginx in it: an nginx loads only what was built for it.
$(BUILD)/nginx-source: FORCE
	@mkdir -p $(@D)
	@id=$$(cksum $(NGINX_SRC)/src/core/nginx.h 2>&1); echo "$$id" | cmp -s - $@ || echo "$$id" >$@

$(BUILD)/ngx_http_mcp_module.so: $(MODULE_SOURCES) $(BUILD)/nginx-source
	ngx_mcp_module/build.sh $(NGINX_SRC) $(abspath $(BUILD))

deps:
	@engine/dist/packages.sh $(PACKAGES)

# The demo's settings reach it as typed, so that a $ in them stays a $. So does make's own $$.
DEMO_SETTINGS := DOCS DEMO_DIR DEMO_PORT DEMO_TLS DEMO_NGINX
$(foreach name,$(DEMO_SETTINGS),$(eval override $(name) := $$(subst $$$$$$$$,$$$$,$$(value $(name)))))
export $(DEMO_SETTINGS)

demo: deps
	+@$(MAKE) -s all
	@exec env --default-signal=INT engine/dist/demo.sh $(BUILD)

clean:
	rm -rf $(BUILD)

-include $(ENGINE_OBJECTS:.o=.d)
include engine/dist/install.mk
-include t/rules.mk
