AC_INIT([perfscript], [0.2.0])
AC_CONFIG_SRCDIR([engine/data/record.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_LN_S
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

dnl One run names everything that is missing, with its packages in Debian and in Fedora.
missing=
AC_DEFUN([MISSING], [missing="$missing
  $1 (Debian: $2; Fedora: $3)"])
dnl NEED(VARIABLE, MODULE, DEBIAN, FEDORA) appends a pkg-config module to the variable.
AC_DEFUN([NEED], [
	AC_MSG_CHECKING([for $2])
	AS_VAR_APPEND([$1], [" $2"])
	PKG_CHECK_EXISTS([$2], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); MISSING([$2], [$3], [$4])])])

AC_ARG_VAR([LUA], [the Lua 5.4 interpreter])
AC_CACHE_CHECK([for the Lua 5.4 interpreter], [ac_cv_path_LUA], [
	AC_PATH_PROGS_FEATURE_CHECK([LUA], [lua5.4 lua54 lua-5.4 lua], [
		AS_IF([test "`"$ac_path_LUA" -e 'print(_VERSION)'`" = "Lua 5.4"],
			[ac_cv_path_LUA=$ac_path_LUA ac_path_LUA_found=:])], [ac_cv_path_LUA=no])])
LUA=$ac_cv_path_LUA
AS_IF([test "$LUA" = no], [MISSING([the Lua 5.4 interpreter], [lua5.4], [lua])])

AC_MSG_CHECKING([for the Lua 5.4 library])
for LUA_MODULE in lua5.4 lua54 lua-5.4 lua no; do
	PKG_CHECK_EXISTS([$LUA_MODULE >= 5.4 $LUA_MODULE < 5.5], [break])
done
AC_MSG_RESULT([$LUA_MODULE])
AS_IF([test $LUA_MODULE = no], [MISSING([the Lua 5.4 library], [liblua5.4-dev], [lua-devel])])

AC_MSG_CHECKING([for argparse >= 0.7])
AS_IF(["$LUA" -e 'assert(require "argparse"():option "-o".choices)' 2>/dev/null], [AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no]); MISSING([argparse >= 0.7 for Lua 5.4], [lua-argparse], [lua-argparse])])

dnl Each version is the first with all the calls that the engine makes. Makefile.am holds it to GLib's.
NEED([TRACE_MODULE], [libtraceevent >= 1.3], [libtraceevent-dev], [libtraceevent-devel])
NEED([ENGINE_MODULES], [glib-2.0 >= 2.68], [libglib2.0-dev], [glib2-devel])
NEED([ENGINE_MODULES], [libelf >= 0.171], [libelf-dev], [elfutils-libelf-devel])
NEED([ENGINE_MODULES], [libdw >= 0.171], [libdw-dev], [elfutils-devel])
NEED([ENGINE_MODULES], [libzstd >= 1.4], [libzstd-dev], [libzstd-devel])
NEED([ENGINE_MODULES], [liblzma >= 5.0], [liblzma-dev], [xz-devel])
NEED([ENGINE_MODULES], [libdeflate >= 1.0], [libdeflate-dev], [libdeflate-devel])
NEED([ENGINE_MODULES], [zlib], [zlib1g-dev], [zlib-devel])
NEED([ENGINE_MODULES], [libseccomp >= 2.2], [libseccomp-dev], [libseccomp-devel])
NEED([ENGINE_MODULES], [sqlite3 >= 3.8.7], [libsqlite3-dev], [sqlite-devel])
AC_CHECK_LIB([iberty], [rust_demangle_callback], [:],
	[MISSING([libiberty of binutils >= 2.34], [libiberty-dev], [binutils-devel])])
AC_CHECK_DECL([SYS_pidfd_open], [], [MISSING([the headers of Linux >= 5.3], [linux-libc-dev], [kernel-headers])],
	[#include <sys/syscall.h>])
AC_CHECK_FUNC([strerrorname_np], [], [MISSING([glibc >= 2.32], [libc6-dev], [glibc-devel])])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([these are missing or too old:$missing])])

PKG_CHECK_MODULES([LUA], [$LUA_MODULE])
PKG_CHECK_MODULES([TRACE], [$TRACE_MODULE])
PKG_CHECK_MODULES([ENGINE], [$ENGINE_MODULES])
AC_SUBST([STATIC_LIBS], [`$PKG_CONFIG --static --libs "$LUA_MODULE $TRACE_MODULE $ENGINE_MODULES"`])

dnl Handlers run a few percent faster with Lua inside the program, as it is in the stock interpreter. C modules
dnl then take its functions from the program. Some distributions have no archive.
lua_archive=`echo $LUA_LIBS | sed 's/-l\(lua[[^ ]]*\)/-l:lib\1.a/'`" -Wl,--export-dynamic-symbol=lua*"
AC_MSG_CHECKING([whether Lua can be linked into the program])
given_libs=$LIBS
LIBS="$lua_archive -lm -ldl"
AC_LINK_IFELSE([AC_LANG_CALL([], [luaL_openlibs])],
	[AC_MSG_RESULT([yes]); PROGRAM_LUA_LIBS=$LIBS], [AC_MSG_RESULT([no]); PROGRAM_LUA_LIBS=$LUA_LIBS])
LIBS=$given_libs
AC_SUBST([PROGRAM_LUA_LIBS])

dnl A perf with libtraceevent built in exports tep_* symbols that would override the shared library's,
dnl so the plugin takes a private copy. Distributions that have no archive link perf to the shared one.
AC_CHECK_LIB([:libtraceevent.a], [tep_alloc],
	[PLUGIN_TRACE_LIBS=-l:libtraceevent.a], [PLUGIN_TRACE_LIBS=$TRACE_LIBS], [$TRACE_LIBS])
AC_SUBST([PLUGIN_TRACE_LIBS])

dnl The shim knows the layout of a GIL on these processors.
AM_CONDITIONAL([HAS_SHIM], [test "$host_cpu" = x86_64 || test "$host_cpu" = aarch64])

AC_ARG_WITH([dlfilterdir],
	[AS_HELP_STRING([--with-dlfilterdir=DIR], [where perf looks for plugins @<:@PREFIX/lib/perf-core/dlfilters@:>@])],
	[], [with_dlfilterdir='${exec_prefix}/lib/perf-core/dlfilters'])
AC_SUBST([dlfilterdir], [$with_dlfilterdir])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
