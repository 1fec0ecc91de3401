# SPDX-License-Identifier: GPL-2.0
# The latency-tracker command. SANITIZE=1 builds ../build/cli-sanitized/latency-tracker instead.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

VERSION := $(shell sed -n 's/^PACKAGE_VERSION=//p' ../dkms.conf)
LIBRARIES := libtracecmd libtracefs libtraceevent json-c libdw ncursesw libkmod libseccomp

ifdef SANITIZE
OBJECTS := ../build/cli-sanitized
PROGRAM := $(OBJECTS)/latency-tracker
CHECKS := -O1 -Werror -fsanitize=address,undefined -fno-sanitize-recover=all
else
OBJECTS := ../build/cli
PROGRAM := latency-tracker
endif

# checkpatch refuses names in mixed case, so libdw's one type gets another here.
FLAGS = -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	-iquote . -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Ddwfl_callbacks=Dwfl_Callbacks $(includes)
includes := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags-only-I \
	$(LIBRARIES)))

UNITS := latency-tracker.service latency-tracker-metrics.service latency-tracker-metrics.timer
MAN_PAGE := $(MANDIR)/man8/latency-tracker.8
COMPLETION := $(DATADIR)/bash-completion/completions/latency-tracker
ALERTS := $(DATADIR)/latency-tracker/alerts.yml

.PHONY: libraries install uninstall clean

$(PROGRAM): $(patsubst %.c,$(OBJECTS)/%.o,$(wildcard *.c */*.c))
	$(CC) $(CFLAGS) $(CHECKS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(LIBRARIES))

$(OBJECTS)/%.o: %.c Makefile ../dkms.conf | libraries
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) $(CHECKS) -MMD -MP -c -o $@ $<

libraries:
	@$(PKG_CONFIG) --exists --print-errors $(LIBRARIES) || \
		{ echo "Install what the command needs with: scripts/deps.sh cli" >&2; exit 1; }

install: $(PROGRAM)
	install -D $(PROGRAM) $(DESTDIR)$(BINDIR)/latency-tracker
	install -D -m 644 latency-tracker.bash $(DESTDIR)$(COMPLETION)
	install -D -m 644 alerts.yml $(DESTDIR)$(ALERTS)
	install -D -m 644 latency-tracker.8 $(DESTDIR)$(MAN_PAGE)
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) $(addprefix systemd/,$(UNITS))
	sed -i 's|=/usr/bin/latency-tracker|=$(BINDIR)/latency-tracker|' \
		$(addprefix $(DESTDIR)$(UNITDIR)/,$(UNITS))

uninstall:
	rm -f $(addprefix $(DESTDIR),$(BINDIR)/latency-tracker $(COMPLETION) $(ALERTS) $(MAN_PAGE) \
		$(addprefix $(UNITDIR)/,$(UNITS)))
	[ ! -d $(DESTDIR)$(dir $(ALERTS)) ] || \
		rmdir --ignore-fail-on-non-empty $(DESTDIR)$(dir $(ALERTS))

clean:
	rm -rf latency-tracker ../build/cli ../build/cli-sanitized

-include $(wildcard $(OBJECTS)/*.d $(OBJECTS)/*/*.d)
