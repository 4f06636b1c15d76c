# Fuzzing: `make fuzz`, or `make fuzz T=pages SECONDS=60`. `make replay` needs no clang.

.PHONY: fuzz fuzz-run replay replay-run

FUZZ_TARGETS := $(basename $(notdir $(wildcard t/fuzz/*.dict)))
FUZZ_CHOSEN := $(or $(T),$(FUZZ_TARGETS))
FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/t/fuzz/%)
REPLAYERS := $(FUZZERS:=-replay)

# What each target needs of the engine, besides FUZZ_BASE.
FUZZ_BASE := base/arena base/buf base/str base/text base/json base/json_parse base/json_write \
	base/percent
FUZZ_frames := link/wire link/revoked
FUZZ_rpc := base/crypto base/file link/request gate/schema mcp/message mcp/uri pages/path \
	accounts/unicode net/query
FUZZ_forms := base/url link/request web/form web/cookie oauth/redirect
FUZZ_redaction := ledger/cut ledger/redact ledger/redact_embedded
FUZZ_pages := accounts/unicode html/entities search/markup search/tokens $(addprefix pages/,chunks \
	front_matter link_address link_scan media mend outline path prose tame)

fuzz: deps
	@engine/dist/packages.sh clang libclang-rt-14-dev
	+@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -ffunction-sections -fdata-sections' fuzz-run

fuzz-run: $(FUZZ_CHOSEN:%=fuzz-run-%)

# What a run learns stays in the corpus for the next one. An input that fails is saved beside it.
fuzz-run-%: $(BUILD)/t/fuzz/%
	@mkdir -p $(BUILD)/corpus/$*
	@echo "FUZZ $*"
	@nice -n 19 $< -max_total_time=$(or $(SECONDS),300) -max_len=4096 -timeout=60 -dict=t/fuzz/$*.dict \
		-artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* t/fuzz/inputs/$* 2>$(BUILD)/$*.log \
		|| { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@sed -n 's/^Done/$*:/p' $(BUILD)/$*.log

# The linker drops the functions that a target never calls, and with them all that they need.
$(foreach name,$(FUZZ_TARGETS),$(eval $(BUILD)/t/fuzz/$(name): \
	$(patsubst %,$(BUILD)/engine/%.o,$(FUZZ_BASE) $(FUZZ_$(name)))))
$(FUZZERS): %: %.o $(BUILD)/t/fuzz/fuzz.o
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK) -Wl,--gc-sections,-z,start-stop-gc

replay:
	+@$(SANITIZED) replay-run

replay-run: $(FUZZ_CHOSEN:%=$(BUILD)/t/fuzz/%-replay)
	@for name in $(FUZZ_CHOSEN); do $(BUILD)/t/fuzz/$$name-replay t/fuzz/inputs/$$name/* || exit; done

$(REPLAYERS): %-replay: %.o $(BUILD)/t/fuzz/fuzz.o $(BUILD)/t/fuzz/replay.o $(BUILD)/engine.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK)

-include $(wildcard $(BUILD)/t/fuzz/*.d)
