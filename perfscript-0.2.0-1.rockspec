-- From an unpacked release or a checkout: luarocks --lua-version 5.4 make
rockspec_format = "3.0"
package = "perfscript"
version = "0.2.0-1"
source = { url = "file://perfscript-0.2.0.tar.gz" }
description = { summary = "Reads Linux perf.data and hands each event to Lua handlers" }
supported_platforms = { "linux" }

-- configure names any C library that is missing, and argparse.
dependencies = { "lua >= 5.4, < 5.5" }

-- The shim stays out of PREFIX/lib, whose files LuaRocks moves.
build = {
  type = "command",
  build_command = [[
    { test -x configure || autoreconf -i; } && mkdir -p build-rock && cd build-rock &&
    ../configure -q --prefix="$(PREFIX)" --libdir="$(PREFIX)/shim" && make -s -j"`nproc`" perf.la]],
  install_command = [[
    make -s -C build-rock install-module luamoduledir="$(LIBDIR)" luadir="$(LUADIR)"]],
}
