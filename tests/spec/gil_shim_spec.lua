-- The shim must never change what a program does, and the recorder must outlast whatever a program does to it.
local python = require "python"
local support = require "support"

local SHIM = support.build .. "/perfscript-shim.so"

describe("a program under the shim", function()
  before_each(function() support.need(pending, python.SYSTEM) end)

  it("keeps its own libraries, descriptors and signals", function()
    local code = [[
tell({"preload": os.environ["LD_PRELOAD"].split(":")[0], "descriptors": sorted(os.listdir("/proc/self/fd")),
      "threads": len(os.listdir("/proc/self/task")),
      "signals": [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]})]]
    local preloading = "export ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=libm.so.6; "
    local _, alone = python.run(preloading .. "$python app.py", code)
    local report, recorded = python.run(preloading .. "gil -- $python app.py", code)
    assert.same(alone, recorded)
    assert.equal("exact", report.gils[1].accuracy)
  end)

  it("runs on when the recorder is killed, which keeps what it had", function()
    local _, _, result = python.run([[
      perfscript record -q -s gil -- $python app.py & recorder=$!
      await sh -c 'perfscript -s gil perf.data 2>/dev/null | grep -q culprit'
      kill -9 $recorder; touch killed; await test -e finished]], [[
stall()
while not os.path.exists("killed"): time.sleep(0.01)
together(*[lambda: [(os.stat("."), crunch(0.00006)) for _ in range(20000)] ] * 2)
os.system(sys.executable + " -c pass")
open("finished", "w")]])
    python.row(support.report("gil", result.data).stalls, "func", "culprit")
  end)

  it("can fork behind Python's back, and behind libc's", function()
    local _, statuses = python.run("gil -- $python app.py", [[
import ctypes, platform, signal
libc, clone = ctypes.CDLL(None), {"x86_64": 56, "aarch64": 220}[platform.machine()]
def status(pid): return os.waitpid(pid, 0)[1] if pid else os.stat(".") and os._exit(0)
tell([status(libc.fork()), status(libc.syscall(clone, int(signal.SIGCHLD), 0, 0, 0, 0))])]])
    assert.same({ 0, 0 }, statuses)
  end)

  it("can fork under a seccomp filter that kills for a socket", function()
    local _, statuses = python.run("gil -- $python app.py", [[
import ctypes, platform, struct
LOAD, IF_EQUAL, RETURN, KILL, ALLOW = 0x20, 0x15, 6, 0x80000000, 0x7fff0000
socket = {"x86_64": 41, "aarch64": 198}[platform.machine()]
steps = [(LOAD, 0, 0, 0), (IF_EQUAL, 0, 1, socket), (RETURN, 0, 0, KILL), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert not prctl(38, 1, 0, 0, 0) and not prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)
tell([os.waitpid(os.fork() or os._exit(0), 0)[1] ])]])
    assert.same({ 0 }, statuses)
  end)

  it("can load a library whose constructor waits for a thread with condition variables", function()
    local folder = python.folder "import ctypes; ctypes.CDLL('./constructor.so')"
    support.must({ "cc", "-shared", "-fPIC", "-o", "constructor.so", support.data "python/constructor.c" }, folder)
    assert.equal(1, #python.run("gil -- timeout 60 $python app.py", nil, folder).gils)
  end)

  it("cannot flood the recorder through its journal", function()
    local report, _, result = python.run("gil -- $python app.py", [[
import ctypes, struct
HEAD, ENTRIES = 0, 128
journal = next(int(line.split("-")[0], 16) for line in open("/proc/self/maps") if "perfscript-gil" in line)
ctypes.memmove(journal + ENTRIES, struct.pack("QQIiIBBBx", 0, 0, 0, os.getpid(), 0, 1, 0, 1) * 65536, 32 * 65536)
ctypes.c_uint64.from_address(journal + HEAD).value = 1 << 60
culprit(1000); os._exit(0)]])
    assert.is_true(#support.read(result.data) < 5e6)
    assert.equal("unknown", python.row(report.gils, "accuracy", "at least").verdict)
    assert.equal("culprit", python.row(report.longest_holds, "accuracy", "sampled").func)
  end)
end)

describe("the shim", function()
  it("loads in a program that was built with musl", function()
    support.need(pending, "musl-gcc")
    local folder = support.scratch()
    support.write(folder .. "/main.c", [[
      #include <pthread.h>
      int main(void) { pthread_cond_t cond; return pthread_cond_init(&cond, 0) || pthread_cond_signal(&cond); }]])
    local result = support.must("musl-gcc main.c && LD_PRELOAD=" .. support.quote(SHIM) .. " ./a.out", folder)
    assert.equal("", result.stderr)
  end)

  it("lets a program start that was built with AddressSanitizer", function()
    local folder = support.scratch()
    support.write(folder .. "/main.c", "int main(void) { return 0; }")
    if support.sh("cc -fsanitize=address main.c && ./a.out", folder).status ~= 0 then return pending "needs libasan" end
    assert.equal("", support.must("LD_PRELOAD=" .. support.quote(SHIM) .. " ./a.out", folder).stderr)
  end)
end)
