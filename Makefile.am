ACLOCAL_AMFLAGS = -I m4

luadir = $(datadir)/lua/5.4

# The libraries' headers are not ours to be warned about.
LIBRARY_FLAGS = $(patsubst -I%,-isystem %,$(LUA_CFLAGS) $(TRACE_CFLAGS) $(ENGINE_CFLAGS))
# A call that RHEL 9's GLib lacks is a warning.
LIBRARY_FLAGS += -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/engine $(LIBRARY_FLAGS) -DLUA_DIR='"$(luadir)"' -DSHIM_DIR='"$(shimdir)"'
AM_CFLAGS = -std=c11 -Wall -Wextra -pthread -fvisibility=hidden -fno-plt

noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES =
libengine_la_LIBADD = $(ENGINE_LIBS) -liberty -lm

dist_man_MANS = docs/perfscript.1
dist_doc_DATA = README.md CHANGELOG.md
EXTRA_DIST = bootstrap .busted completion debian docs lua scripts tests \
	$(PACKAGE)-$(VERSION)-1.rockspec

# A folder includes only from those above it in this list.
include engine/base/sources.am
include engine/arch/sources.am
include engine/data/sources.am
include engine/symbols/sources.am
include engine/machine/sources.am
include engine/stack/sources.am
include engine/record/sources.am
include engine/shim/sources.am
include engine/python/sources.am
include engine/session/sources.am
include engine/sched/sources.am
include engine/text/sources.am
include engine/analysis/sources.am
include engine/export/sources.am
include engine/host/sources.am
include engine/bind/sources.am
include engine/front/sources.am
include engine/front/standalone.am

# These have the prefix built in, which running configure again may change.
engine/host/host.lo engine/bind/python.lo: Makefile

# A program that is not installed takes its Lua files from beside itself.
all-local: precompiled
	@test -e lua-source || $(LN_S) $(abs_srcdir)/lua lua-source

clean-local:
	rm -rf precompiled packed

distclean-local:
	rm -f lua-source

# $(call install_tree,FROM,TO)
install_tree = cd $(srcdir)/$1 && find . -type f -exec install -D -m 644 {} "$(DESTDIR)$2/{}" \;

bash_completion = $(datadir)/bash-completion/completions/perfscript
zsh_completion = $(datadir)/zsh/vendor-completions/_perfscript

# All that the stock Lua needs. The shipped scripts go with it, so that perf.run finds them.
install-module: install-luamoduleLTLIBRARIES install-shimDATA
	rm -f "$(DESTDIR)$(luamoduledir)/perf.la"
	$(call install_tree,lua/perf,$(luadir)/perf)
	$(call install_tree,scripts,$(luadir)/perf/scripts)

install-data-hook: install-module
	rm -f "$(DESTDIR)$(dlfilterdir)/dlfilter-lua.la"
	install -D -m 644 -t "$(DESTDIR)$(luadir)/perf/precompiled" precompiled/*
	$(call install_tree,docs,$(docdir)/docs)
	rm "$(DESTDIR)$(docdir)/docs/perfscript.1"
	install -D -m 644 $(srcdir)/completion/perfscript.bash "$(DESTDIR)$(bash_completion)"
	install -D -m 644 $(srcdir)/completion/_perfscript "$(DESTDIR)$(zsh_completion)"

uninstall-local:
	rm -rf "$(DESTDIR)$(luadir)/perf" "$(DESTDIR)$(docdir)/docs"
	rm -f "$(DESTDIR)$(luamoduledir)/perf.so" "$(DESTDIR)$(dlfilterdir)/dlfilter-lua.so" \
		"$(DESTDIR)$(bash_completion)" "$(DESTDIR)$(zsh_completion)"

# SPECS narrows the run: make check SPECS=tests/spec/gil_spec.lua
check-local: all
	cd $(srcdir) && PERFSCRIPT_BUILD=$(abs_builddir) CC="$(CC)" \
		$(LUA) "$$(command -v busted)" --output=tests/tally.lua $(SPECS)

# Records its inputs into BENCH_INPUTS once. BENCH takes the options of tests/bench/run: see docs/performance.md.
BENCH_INPUTS = bench-data
bench: all
	$(srcdir)/tests/bench/run $(abs_builddir) $(BENCH_INPUTS) $(BENCH)

print-tidy-flags:
	@echo -std=c11 -Wno-unknown-attributes -D_GNU_SOURCE= -DLUA_DIR=\"\" -DSHIM_DIR=\"\" -I$(abs_builddir) -I$(abs_srcdir)/engine $(LIBRARY_FLAGS)

.PHONY: bench install-module print-tidy-flags
