-- perfscript record -s gil -- COMMAND, which needs no privilege.
local json = require "dkjson"
local python = require "python"
local recording = require "recording"
local support = require "support"

local row = python.row

local function finds_the_stall(commands, accuracy, folder)
  local report, facts = python.run(commands, nil, folder)
  return python.has_the_stall(assert, report, facts, accuracy or "exact"), report
end

describe("recording the GIL of a command", function()
  before_each(function() support.need(pending, python.SYSTEM) end)

  for _, path in ipairs(python.all()) do
    it("gives the stack, the line and the victim of a stall on " .. path, function()
      local hold, report = finds_the_stall("gil -- env PYTHON_GIL=1 " .. path .. " scenes.py")
      assert.equal(support.must({ path, "-c", "import sys; print('3.%d' % sys.version_info[1], end='')" }).stdout,
        report.gils[1].python)
      assert.is_true(hold.off_cpu_pct > 90)
      assert.matches("nanosleep", hold.cause or "nanosleep, in a C library without symbols")
    end)

    it("takes no daemon thread for the victim of a long teardown on " .. path, function()
      local report = python.run("gil -- env PYTHON_GIL=1 " .. path .. " app.py", [[
class Slow:
    def __del__(self, usleep=keeping_the_gil.usleep): usleep(400000)
sys.kept = Slow()
threading.Thread(target=exec, args=("import time\nwhile 1: time.sleep(.001)", {}), daemon=True).start()
time.sleep(0.1); crunch(0.003)]])
      assert.is_true(report.gils[1].longest_wait_ms < 300)
    end)

    it("has Unicode names, a collection and a forked child on " .. path, function()
      local report = python.run("gil -- env PYTHON_GIL=1 " .. path .. " app.py", [[
import gc
def расчёт(): crunch(0.3)
def 整理(): gc.collect()
if os.fork() == 0:
    thread = threading.Thread(target=расчёт, name="größe 🐍"); thread.start(); thread.join(); os._exit(0)
os.wait()
threading.current_thread().name = "renamed"
gc.disable(); heap = [ [] for _ in range(1500000) ]
stall(整理); os._exit(0)]])
      assert.same({ 2, "exact", "exact" }, { #report.gils, report.gils[1].accuracy, report.gils[2].accuracy })
      assert.equal("crunch", row(report.threads, "name", "größe 🐍").func)
      assert.matches("run;расчёт;crunch", json.encode(report.hold_stacks))
      local collection = row(report.stalls, "func", "整理")
      assert.same({ "gc", "renamed" }, { collection.cause, collection.name })
    end)
  end

  it("finds Python behind wrappers, a venv and a C library of its own", function()
    local folder = python.folder()
    support.must({ python.SYSTEM, "-m", "venv", "--copies", "--without-pip", "venv" }, folder)
    support.must("mkdir lib && cp $(ldd venv/bin/python | grep -o '/[^ ]*/libc[.-][^ ]*') lib", folder)
    support.write(folder .. "/run", ". venv/bin/activate; echo ran >>log; LD_LIBRARY_PATH=$PWD/lib python scenes.py")
    finds_the_stall("gil -- timeout 60 sh run", "exact", folder)
    assert.equal("ran\n", support.read(folder .. "/log"))
  end)

  it("finds a Python that a program loads late", function()
    local library = support.sh("ls /usr/lib/*/libpython3.*.so.1").stdout:match "[^\n]+"
    if not library then return pending "needs libpython" end
    local folder = python.folder()
    support.must({ "cc", "-o", "embed", support.data "python/embed.c", "-ldl" }, folder)
    local _, report = finds_the_stall("PYTHONHOME=/usr gil -- ./embed " .. library .. " scenes.py", "exact", folder)
    assert.is_true(report.longest_holds[1].duration_ms < 1900) -- it does not hold the GIL of a finalized Python
  end)

  it("follows a thread through sub-interpreters with GILs of their own", function()
    local new_enough
    for _, path in ipairs(python.all()) do
      new_enough = support.sh({ path, "-c", "import _interpreters as i, sys; sys.exit(not sys._is_gil_enabled())" })
        .status == 0 and path or new_enough
    end
    if not new_enough then return pending "needs Python 3.13 or later in PERFSCRIPT_PYTHONS" end
    local report = python.run("gil -- " .. new_enough .. " app.py",
      "import _interpreters\nfor _ in range(10): _interpreters.destroy(_interpreters.create())")
    assert.same({ 11, {} }, { #report.gils, report.warnings })
    for _, gil in ipairs(report.gils) do assert.equal("exact", gil.accuracy) end
  end)

  it("needs no perf events", function()
    local hold = finds_the_stall "refusing all=1 perfscript record -q -s gil --report report.json -- $python scenes.py"
    assert.is_true(hold.off_cpu_pct > 90)
  end)

  it("samples a process whose environment was cleared", function()
    finds_the_stall("gil -- env -i $python -B -c 'import time, scenes; time.sleep(0.5); scenes.tell(scenes.stall())'",
      "sampled")
  end)

  it("is not blinded by a long switch interval", function()
    local report = python.run("gil -- $python app.py", "sys.setswitchinterval(2000); stall()")
    assert.equal(2e6, report.gils[1].switch_interval_ms)
    row(report.stalls, "func", "culprit")
  end)

  it("blames the call that was running, not the next one", function()
    local report = python.run("gil -- $python app.py", [[
def power():
    return 7 ** 900000
def log(): return 1
stall(lambda: (power(), log()))]])
    assert.equal(3, row(report.stalls, "func", "power").line)
  end)

  it("blames what ran while the other waited, at the end of a long hold", function()
    local report = python.run("gil -- $python app.py", [[
threading.Timer(0.7, print, ["{}"]).start()
def innocent(): crunch(0.5)
innocent(); culprit(400)]])
    assert.same({ "culprit", "culprit" }, { report.stalls[1].func, report.functions[1].func })
    assert.is_true(report.stalls[1].contended_ms < report.stalls[1].duration_ms)
  end)

  it("names the program's own function beside the library's", function()
    local report = python.run("gil -- $python app.py", [[
import json
document = [ {"key": i} for i in range(500000) ]
def respond(): return json.dumps(document)
stall(respond)]])
    assert.equal("JSONEncoder.iterencode", row(report.stalls, "call", "respond → json.dumps").func)
  end)

  it("counts every hold of every child, forked or spawned", function()
    for _, method in ipairs { "fork", "spawn" } do
      local report = python.run("gil -- $python app.py", ([[
import multiprocessing
def work(calls):
    def call():
        for _ in range(calls): os.stat(".")
        time.sleep(0.3) # long enough to be named
    thread = threading.Thread(target=call, name=str(calls)); thread.start(); thread.join()
if __name__ == "__main__":
    workers = [multiprocessing.get_context(%q).Process(target=work, args=(n,)) for n in (50, 5000, 200000)]
    for worker in workers: worker.start()
    for worker in workers: worker.join()]]):format(method))
      for _, calls in ipairs { 50, 5000, 200000 } do
        local thread = row(report.threads, "name", tostring(calls))
        assert.is_true(thread.holds > calls and thread.holds < calls + 20, ("%d of %d"):format(thread.holds, calls))
      end
    end
  end)

  it("keeps its totals whole when it must sum what it cannot write", function()
    local report, facts, result = python.run("gil -- $python app.py", [[
import socket
def talk(end, speaks_first):
    if speaks_first: end.send(b"?")
    for _ in range(20000): end.send(end.recv(1))
start = time.monotonic(); pairs = [socket.socketpair() for _ in range(2)]
together(*[lambda end=end, first=end is pair[0]: talk(end, first) for pair in pairs for end in pair])
tell({"seconds": time.monotonic() - start})]])
    local talkers, hold_ms, placed_ms = 0, 0, 0
    for _, thread in ipairs(report.threads) do
      talkers, hold_ms = talkers + (thread.holds >= 40000 and 1 or 0), hold_ms + thread.hold_ms
    end
    for _, func in ipairs(report.functions) do placed_ms = placed_ms + func.hold_ms end
    assert.same({ 4, "exact" }, { talkers, report.gils[1].accuracy })
    assert.near(report.gils[1].hold_ms, hold_ms, 1e-3)
    assert.near(hold_ms, placed_ms, 0.1)
    assert.is_true(#support.read(result.data) < 1e6 + 5e6 * facts.seconds)
  end)

  it("sees a bottleneck in two spinning threads, and none in two that compute without the GIL", function()
    assert.equal("bottleneck", python.run("gil -- $python app.py", "contend(2, 2)").gils[1].verdict)
    local report = python.run("gil -- $python app.py", [[
import hashlib
data = bytes(30 << 20)
together(*[lambda: [hashlib.sha512(data) for _ in range(5)] ] * 2)]])
    assert.is_true(report.gils[1].contended_pct < 25)
  end)

  it("loses nothing when the recording ends before the program", function()
    local report = python.run("gil --duration 1 -- $python app.py || true", [[
def call():
    while True: os.stat(".")
together(call, call)]])
    assert.same({ "exact", {} }, { report.gils[1].accuracy, report.warnings })
  end)

  it("takes --stall for what a stall is", function()
    local report, _, result = python.run("gil -- $python app.py", "stall(lambda: culprit(40)); time.sleep(0.5)")
    assert.equal("stalls", report.gils[1].verdict)
    assert.same({}, support.report("gil", "--stall", "60000", result.data).stalls)
  end)

  it("keeps the stalls of processes that it has summed, in a live view too", function()
    local report = python.run("gil --live -- $python app.py", [[
def child(work): return os.fork() or (work(), os._exit(0))
os.waitpid(child(lambda: stall(lambda: culprit(60))), 0)
for _ in range(8):
    for pid in [child(lambda: culprit(200)) for _ in range(30)]: os.waitpid(pid, 0)]])
    assert.equal("stalls", row(report.gils, "pid", row(report.stalls, "victims", "heartbeat").pid).verdict)
    assert.is_true(#report.gils < 242 and row(report.gils, "comm", "(other ended GILs)").hold_ms > 100 * 150)
    assert.same({}, report.warnings)
  end)

  it("is not misled by children that exit or call exec as it first looks at them", function()
    local report = python.run("gil -- $python app.py", [[
slow_to_free = bytearray(b"x") * (60 << 20)
def child(n): return os.fork() or (sum(range(300 * n)), os._exit(0) if n % 2 else os.execv("/bin/true", ["true"]))
for n in range(100):
    for pid in [child(n) for _ in range(8)]: os.waitpid(pid, 0)]])
    assert.same({}, report.warnings)
    for _, gil in ipairs(report.gils) do assert.is_not.equal("true", gil.comm) end
  end)

  it("passes no gate when no GIL was measured", function()
    local result = recording.sh "perfscript record -q -s gil --fail-if '#stalls > 0' -- true"
    assert.equal(1, result.status)
    assert.matches("no GIL was measured", result.stderr)
  end)

  it("writes a file that gives the same report again, and whose functions perf names", function()
    local report, _, result = python.run "gil -- $python scenes.py"
    local again = support.report("gil", result.data)
    for _, key in ipairs { "gils", "threads", "longest_holds", "functions" } do assert.same(report[key], again[key]) end
    support.need(pending, "perf")
    assert.matches("py::culprit:", support.must({ "perf", "script", "-i", result.data }).stdout)
  end)
end)
