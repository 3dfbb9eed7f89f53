-- What `perfscript record` saves, so that names outlive the programs.
local recording = require "recording"
local support = require "support"

-- Each of its ways spins until `stop` appears, so a spec decides how long the recorder has.
local PROGRAM = [[
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
volatile long sink;
__attribute__((noinline)) static void work(void) { for (long i = 0; i < 3000000; i++) sink++; }
int main(int count, char **words) {
  void (*run)(void) = work;
  if (count > 1 && !strcmp(words[1], "memfd")) {
    int fd = memfd_create("../../../escape", 0);
    sendfile(fd, open("app", O_RDONLY), NULL, 1 << 30);
    return fexecve(fd, (char *[]){"app", NULL}, (char *[]){NULL});
  }
  if (count > 1) {
    char path[64]; /* mov $3000000, %ecx; 1: dec %ecx; jnz 1b; ret */
    run = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "\xb9\xc0\xc6\x2d\0\xff\xc9\x75\xfc\xc3", 10);
    sprintf(path, "/tmp/perf-%d.map", getpid());
    dprintf(creat(path, 0644), "%lx a work\n", (long)run);
    dprintf(creat("map", 0644), "%s", path);
  }
  for (int i = 0; i < 20 || access("stop", F_OK); i++) run();
}
]]

local PRELUDE = [[
  export PERF_BUILDID_DIR=$PWD/.debug
  build() { cc -O1 -g -fno-omit-frame-pointer -Wl,--build-id -o app app.c "$@"; }
  record() { perfscript record -q -e cpu-clock:u -g "$@"; }
  is_saved() { find .debug -name elf -path "*$1*" 2>/dev/null | grep -q .; }
  stop_when() { (await "$@"; touch stop) & }
  is_named() { perfscript -s stackcollapse "$@" | grep -q 'work '; }
  set -e
]]

local function run(commands)
  local folder = support.scratch()
  support.write(folder .. "/app.c", PROGRAM)
  return recording.must(PRELUDE .. commands, folder)
end

local function need_containers()
  if support.sh("unshare -mpf true").status ~= 0 then pending "needs to make namespaces" end
end

describe("a recording's names", function()
  before_each(function() support.need(pending, "recording") end)

  it("outlive a rebuild, for perf too, in private copies of what was sampled", function()
    local result = run [[
      echo 'int unused;' | cc -shared -Wl,--build-id -xc -o libunused.so -
      build -Wl,--no-as-needed "$PWD/libunused.so"; touch stop; record ./app; build -O2
      is_named perf.data
      HOME=$PWD perf script -F ip,sym | grep -qw work
      find .debug -name '*unused*' -o ! -type l -perm /077]]
    assert.same({ "", "" }, { result.stdout, result.stderr })
  end)

  it("outlive a program without a build-id, and its debug file", function()
    run [[
      build -Wl,--build-id=none; objcopy --only-keep-debug app app.debug; objcopy -S --add-gnu-debuglink=app.debug app
      touch stop; record ./app; rm app app.debug; is_named perf.data]]
  end)

  it("are saved once, and not at all with -N", function()
    local result = run [[
      build; touch stop; record -N ./app; test ! -e .debug
      record ./app; stat -c %i .debug/$PWD/app/*/elf; record ./app; stat -c %i .debug/$PWD/app/*/elf]]
    assert.equal(table.unpack(support.lines(result.stdout)))
  end)

  it("outlive a program that is deleted as it ends", function()
    run "build; stop_when is_saved /app/; record sh -c './app; rm app'; is_named perf.data"
  end)

  -- The program ends as soon as the recorder has a copy, which is long before a sample of it is read.
  local BRIEFLY = [[
    echo '$app & until find -L /proc/$PPID/fd -links 0 -size $size | grep -q .; do :; done 2>/dev/null
      touch stop; wait' >briefly
    export size=$(stat -c %sc app)
  ]]
  for id, fate in pairs { sha1 = "cp /bin/true app", none = "rm app" } do
    it(("outlive a brief program with the build-id %s, and then `%s`"):format(id, fate), function()
      run("build -Wl,--build-id=" .. id .. ";" .. BRIEFLY .. ([[
        app=./app record sh -c '. ./briefly; %s'; is_named perf.data]]):format(fate))
    end)
  end

  it("outlive a brief container, whose mounts are not kept busy", function()
    need_containers()
    run("build; mkdir image;" .. BRIEFLY .. [[
      app=image/app record unshare -m sh -c 'mount -t tmpfs none image; mv app image; . ./briefly; umount image'
      is_named perf.data]])
  end)

  it("are found for the unwinder without keeping a mount busy", function()
    need_containers()
    run [[
      build; mkdir image; stop_when is_saved /image/
      record --call-graph unwind unshare -m sh -c 'mount -t tmpfs none image; mv app image; image/app; umount image'
      is_named perf.data]]
  end)

  for _, id in ipairs { "sha1", "none" } do
    it("outlive a program in a memfd, with the build-id " .. id, function()
      run(([[
        build -Wl,--build-id=0x12345678; mv app launcher
        build -Wl,--build-id=%s; stop_when is_saved escape; record ./launcher memfd; rm app
        is_named perf.data; test -z "$(find . -name 'escape*' ! -path './.debug/*')"]]):format(id))
    end)
  end

  it("outlive a container, and the debug file in it", function()
    need_containers()
    run [[
      build; objcopy --only-keep-debug app app.debug; objcopy -S --add-gnu-debuglink=app.debug app; mkdir image
      stop_when sh -c 'ls .debug/$PWD/image/app/*/debug >/dev/null 2>&1'
      record unshare -mpf sh -c 'mount -t tmpfs none image; mv app app.debug image; image/app'
      is_named perf.data]]
  end)

  it("of JIT code outlive its map", function()
    if support.must("uname -m").stdout ~= "x86_64\n" then pending "needs x86-64" end
    run [[
      build; touch stop; record -N ./app jit; map=$(cat map); rm $map; is_named perf.data
      echo '0 ffffffff another' >$map; trap 'rm $map' EXIT; is_named perf.data]]
  end)

  it("of another user's program are not filed under the build-id that it claims", function()
    if support.must("id -u").stdout ~= "0\n" then pending "needs root" end
    run [[
      build -Wl,--build-id=0xabcdef0123456789; chown 12345 app; touch stop; record ./app; rm app
      is_named perf.data; test ! -e .debug/.build-id/ab/cdef0123456789]]
  end)

  for _, flags in ipairs { "-g", "--call-graph dwarf", "-z" } do
    it("are all in a standalone file, with " .. flags, function()
      local result = run(([[
        build; touch stop; record -N --standalone %s ./app
        perfscript -s stackcollapse perf.data >here; grep -q 'main;work ' here; rm app; mkdir nothing
        perfscript -s stackcollapse --symfs nothing perf.data | diff here -
        gzip -k perf.data; perfscript -s stackcollapse --symfs nothing perf.data.gz | diff here -
        perf script >/dev/null]]):format(flags))
      assert.equal("", result.stdout)
    end)
  end

  it("of the kernel come from the saved kallsyms", function()
    support.need(pending, "tracepoints")
    if support.must("head -n 1 /proc/kallsyms").stdout:find "^0+ T" then pending "needs the kernel's addresses" end
    local report = support.report("symbols", "--buildid-dir",
      table.unpack(support.lines(run [[
        perfscript record -q -e sched:sched_process_exit true; echo $PWD/.debug; echo $PWD/perf.data]].stdout)))
    assert.matches("/%.debug/.*/kallsyms$", report.binaries[1].source)
  end)
end)

describe("the build-id cache", function()
  before_each(function() support.need(pending, "recording") end)

  it("loses what was used longest ago when it is full, and nothing that perf put there", function()
    local result = run [[
      export PERFSCRIPT_CACHE_MB=10; touch stop; echo 'char big[3500000] = {1};' >big.c
      add() { build big.c -static -s -Wl,--build-id=0x$1$1$1$1; mv app $1; record ./$1; }
      build -Wl,--build-id=0x11111111; HOME=$PWD perf buildid-cache -a app
      add aa; add bb; find .debug/.perfscript -type f -exec touch -d '1 hour ago' {} +
      touch -d '2 hours ago' .debug/.perfscript/aaaa*; add cc; ls .debug/$PWD]]
    assert.equal("app\nbb\ncc\n", result.stdout)
  end)

  it("is in the home folder if the variable that names it is empty", function()
    run "build; touch stop; mkdir home; PERF_BUILDID_DIR= HOME=$PWD/home record ./app; test -d home/.debug/.build-id"
  end)

  it("is not missed in silence, and does not spoil the recording", function()
    local result = run [[
      build; touch stop .debug; perfscript record -e cpu-clock:u ./app; is_named perf.data]]
    assert.matches("could not save binaries in the build%-id cache", result.stderr)
  end)
end)
