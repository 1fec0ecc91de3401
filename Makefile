# SPDX-License-Identifier: GPL-2.0
# The modules themselves are listed in Kbuild.

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
KERNEL ?= 6.1
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-print-directory

.PHONY: modules cli demo test test-all torture fuzz lint bench bench-report programs clean
.PHONY: install uninstall deb

modules:
	@why=$$(wrapper/supported.sh "$(KDIR)" 2>&1) || { echo "$$why" >&2; exit 1; }
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" $(if $(LTTNG),LTTNG="$(abspath $(LTTNG))") modules

install uninstall:
	@MAKE="$(MAKE)" DESTDIR="$(DESTDIR)" PREFIX="$(PREFIX)" scripts/install.sh $@

deb:
	@scripts/deps.sh cli deb
	@scripts/deb.sh

cli:
	$(MAKE) -C cli

demo:
	@scripts/deps.sh guest cli demo
	@$(MAKE) -s programs cli
	@scripts/build.sh $(KERNEL)
	@scripts/guest.sh -i -c 2 -o build/demo $(KERNEL) python3 -B tests/guest/demo.py

test test-all:
	@scripts/deps.sh guest kernel cli test fuzz lint $(if $(filter test-all,$@),cross deb slow)
	@$(MAKE) -s programs
	@tests/run --target $@

torture:
	@scripts/deps.sh guest kernel test
	@$(MAKE) -s programs
	@tests/run --target $@

fuzz:
	@scripts/deps.sh fuzz
	@tests/fuzz/run $(or $(RUNS),10000000)

lint:
	@scripts/deps.sh guest kernel lint
	@scripts/lint.sh

bench:
	@scripts/deps.sh guest cli bench
	@$(MAKE) -s programs cli
	@scripts/build.sh $(KERNEL)
	@python3 -B bench/bench.py --boot $(KERNEL) $(ROWS)

bench-report:
	@scripts/deps.sh guest cli bench
	@$(MAKE) -s cli
	@python3 -B bench/report.py

# The workloads that guests run. Static, so that starting one waits for no file.
BIN := build/bin
programs: $(patsubst %.c,$(BIN)/%,$(notdir $(wildcard tests/programs/*.c bench/programs/*.c)))

vpath %.c tests/programs bench/programs
$(BIN)/%: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -Wall -Wextra -Wno-unused-parameter -Werror -D_GNU_SOURCE \
		-fno-omit-frame-pointer -static -pthread -o $@ $<
	nm $@ >$@.symbols

clean:
	rm -rf build cli/latency-tracker
	find . -name .git -prune -o -type f \( -name '*.o' -o -name '*.ko' -o -name '.*.cmd' \
		-o -name '*.mod' -o -name '*.mod.c' -o -name modules.order -o -name Module.symvers \) \
		-exec rm {} +
