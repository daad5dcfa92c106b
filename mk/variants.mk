# Other builds of the same code, for the tests. Whole ones are not optimised, to save time.

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
CMOCKA_ARM64 := $(CACHE)/cmocka-arm64
FRAME_SOURCES := tests/unit/test_frames.c src/decode/frames.c src/decode/tpiu.c
FRAME_HEADERS := $(wildcard src/decode/*.h tests/unit/support/*.h)

.PHONY: variants sanitized no-opencsd
variants: sanitized no-opencsd $(BUILD)/unit/test_frames-plain $(BUILD)/unit/test_frames-arm64

sanitized:
	$(MAKE) BUILD=$(BUILD)/$@ CFLAGS='-g $(SANITIZERS)' $(addprefix $(BUILD)/$@/,cskit list_events)

no-opencsd:
	$(MAKE) BUILD=$(BUILD)/$@ CFLAGS= OPENCSD=0 DISASM=0 $(BUILD)/$@/cskit

$(BUILD)/list_events: $(BUILD)/objects/tests/tools/list_events.o $(BUILD)/libcskit.a
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/unit/test_frames-plain: $(FRAME_SOURCES) $(FRAME_HEADERS) $(BUILD)/settings
	@mkdir -p $(@D)
	$(COMPILE) -DCSKIT_NO_SIMD $(LDFLAGS) -o $@ $(FRAME_SOURCES) -lcmocka

# It finds the loader and its libraries in the cache, so qemu-aarch64 needs no options.
$(BUILD)/unit/test_frames-arm64: cmocka := $(abspath $(CMOCKA_ARM64))/usr
$(BUILD)/unit/test_frames-arm64: $(FRAME_SOURCES) $(FRAME_HEADERS) | $(SYSROOT) $(CMOCKA_ARM64)
	@mkdir -p $(@D)
	$(CROSS_CC) --sysroot=$(sysroot) -std=c11 -D_GNU_SOURCE -O2 $(WARNINGS) -Iinclude -Isrc \
		-isystem $(cmocka)/include -o $@ $(FRAME_SOURCES) -L$(cmocka)/lib/aarch64-linux-gnu \
		-lcmocka -Wl,--dynamic-linker=$(sysroot)/lib/aarch64-linux-gnu/ld-linux-aarch64.so.1 \
		-Wl,-rpath=$(cmocka)/lib/aarch64-linux-gnu:$(sysroot)/lib/aarch64-linux-gnu

$(CMOCKA_ARM64):
	scripts/unpack-debian arm64 $@ libcmocka-dev libcmocka0
