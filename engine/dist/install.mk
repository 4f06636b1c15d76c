# `make install` and `make deb`. See docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
UNITDIR ?= $(PREFIX)/lib/systemd/system
NGINX_MODULES ?= $(PREFIX)/lib/nginx/modules
NGINX_SNIPPETS ?= $(if $(filter /usr,$(PREFIX)),,$(PREFIX))/etc/nginx/snippets

.PHONY: install deb

# A snippet that is there may have been edited, so it stays.
install: all
	install -D -m 755 $(BUILD)/ngx-mcp "$(DESTDIR)$(BINDIR)/ngx-mcp"
	install -D -m 644 -t "$(DESTDIR)$(NGINX_MODULES)" $(BUILD)/ngx_http_mcp_module.so
	for file in $(notdir $(wildcard ngx_mcp_module/dist/*.conf)); do \
		to="$(DESTDIR)$(NGINX_SNIPPETS)/$$file"; \
		[ -e "$$to" ] || install -D -m 644 ngx_mcp_module/dist/$$file "$$to" || exit; \
	done
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" engine/dist/systemd/ngx-mcp.*
	sed -i 's|@BINDIR@/ngx-mcp|"$(BINDIR)/ngx-mcp"|' "$(DESTDIR)$(UNITDIR)/ngx-mcp.service"
	install -D -m 644 engine/dist/systemd/sysusers.conf "$(DESTDIR)$(PREFIX)/lib/sysusers.d/ngx-mcp.conf"
	install -D -m 644 engine/dist/systemd/tmpfiles.conf "$(DESTDIR)$(PREFIX)/lib/tmpfiles.d/ngx-mcp.conf"
	install -D -m 644 $(BUILD)/ngx-mcp.manual "$(DESTDIR)$(PREFIX)/share/man/man8/ngx-mcp.8"
	install -D -m 644 $(BUILD)/ngx-mcp.completion \
		"$(DESTDIR)$(PREFIX)/share/bash-completion/completions/ngx-mcp"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/doc/ngx-mcp" docs/*.md

all: $(BUILD)/ngx-mcp.manual $(BUILD)/ngx-mcp.completion

$(BUILD)/ngx-mcp.manual $(BUILD)/ngx-mcp.completion: $(BUILD)/ngx-mcp.%: $(BUILD)/ngx-mcp
	@$< $* >$@.new && mv $@.new $@

deb: deps
	$(if $(filter /usr/share/nginx/src,$(NGINX_SRC)),,$(error the packages are for Debian's nginx: leave out NGINX_SRC))
	@rm -rf $(BUILD)/deb
	+@$(MAKE) -s install DESTDIR=$(BUILD)/deb/source/files PREFIX=/usr UNITDIR=/lib/systemd/system
	@engine/dist/deb.sh $(BUILD)/deb
