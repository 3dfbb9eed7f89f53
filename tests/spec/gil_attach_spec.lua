-- perfscript record -s gil -p PID: by sampling, and with --exact by uprobes.
local python = require "python"
local support = require "support"

local row = python.row
local READY = "open('ready', 'w')\n"
local STALLING = READY .. "while True: stall()"

local function need_attaching()
  support.need(pending, python.SYSTEM)
  local scope = support.sh("cat /proc/sys/kernel/yama/ptrace_scope").stdout
  if tonumber(scope) and tonumber(scope) > 0 and support.sh("test $(id -u) = 0").status ~= 0 then
    pending "needs root, since Yama keeps a user from reading other processes"
  end
end

local function need_root(what)
  if support.sh("test $(id -u) = 0 && " .. what).status ~= 0 then pending("needs root, for " .. what) end
end

describe("attaching to a Python process", function()
  before_each(need_attaching)

  for _, path in ipairs(python.all()) do
    it("samples a stall on " .. path, function()
      local report = python.run("running env PYTHON_GIL=1 " .. path .. " app.py; gil -p $target -- sleep 1.5", STALLING)
      assert.is_true(python.has_the_stall(assert, report, nil, "sampled").duration_ms > 100)
      assert.is_nil(report.threads[1].holds)
    end)
  end

  it("follows the children that a master has, and those that it gets", function()
    local report = python.run("running $python app.py; gil -p $target -- sh -c 'touch go; sleep 2'", [[
def worker():
    if os.fork() == 0:
        while True: stall()
worker()
]] .. READY .. [[
while not os.path.exists("go"): time.sleep(0.01)
worker(); os.wait()]])
    assert.same({ 3, true, true }, { #report.gils, report.gils[1].stalls > 0, report.gils[2].stalls > 0 })
  end)

  it("lists a process that is no Python, beside one that is", function()
    local report = python.run([[
      running $python app.py; first=$target; running sh -c ': >ready; exec sleep 60'
      gil -p $first,$target -- sleep 1]], READY .. "contend(60)")
    assert.same({ 1, "bottleneck" }, { #report.gils, report.gils[1].verdict })
    assert.same({ "sleep", "it is not CPython" }, { report.unmeasured[1].comm, report.unmeasured[1].reason })
  end)

  it("gives shares of the whole time that it watched", function()
    local gil = python.run("running $python app.py; gil -p $target -- sh -c 'sleep 1; touch go; sleep 1'", READY .. [[
while not os.path.exists("go"): time.sleep(0.1)
contend(0.05); time.sleep(60)]]).gils[1]
    assert.is_true(gil.span_ms > 1900 and gil.held_pct < 25 and gil.verdict ~= "bottleneck")
  end)

  it("shows the hold that a hung process is still in", function()
    local hold = python.run("running $python app.py; gil -p $target -- sleep 1", [[
def hang(): keeping_the_gil.system(b"touch ready; sleep 60")
stall(hang)]]).longest_holds[1]
    assert.same({ "hang", true }, { hold.func, hold.is_open })
    assert.is_true(hold.duration_ms > 800 and hold.off_cpu_pct > 90)
  end)

  it("reads a process in a chroot, and in a pid namespace", function()
    need_root "unshare --pid --fork --mount-proc true"
    local report = python.run("mkdir jail; running unshare --pid --fork --mount-proc $python app.py; "
      .. "gil -p $target -- sleep 1.5", READY .. "os.chroot('jail')\nwhile True: stall()")
    local hold = python.has_the_stall(assert, report, nil, "sampled")
    assert.equal(hold.pid, hold.tid)
    assert.is_true(hold.pid > 1)
  end)

  it("keeps apart the short-lived threads of two pid namespaces", function()
    need_root "unshare --pid --fork true"
    local report = python.run("gil -- sh -c 'for i in 1 2; do unshare --pid --fork $0 app.py & done; wait' $python",
      "for _ in range(200): together(lambda: None)")
    assert.same({ 402, "exact", "exact" }, { #report.threads, report.gils[1].accuracy, report.gils[2].accuracy })
  end)

  it("says why it cannot read another user's process", function()
    need_root "setpriv --reuid=65534 true"
    if support.sh({ "setpriv", "--reuid=65534", support.perfscript, "--version" }).status ~= 0 then
      return pending "needs a build that the user nobody may run"
    end
    local report = python.run([[
      running $python app.py; chmod 777 . ..
      setpriv --reuid=65534 --regid=65534 --clear-groups perfscript record -q -s gil --report report.json -p $target \
        -- sleep 0.5]], STALLING)
    assert.same({}, report.gils)
    assert.matches("may not read its memory", report.unmeasured[1].reason)
  end)

  it("times every hold with --exact, and states what the probes cost", function()
    need_root "test -w /sys/kernel/tracing/uprobe_events"
    local report = python.run("running $python app.py; gil --exact -p $target -- sleep 1.5", STALLING)
    local hold = row(report.stalls, "func", "culprit")
    assert.same({ "exact", python.CULPRIT_LINE, "heartbeat" }, { hold.accuracy, hold.line, hold.victims })
    assert.is_true(hold.duration_ms >= 150 and report.gils[1].probe_cost_min_ms > 0)
  end)

  it("prints commands with which perf records the same, and blames the call that was running", function()
    need_root "test -w /sys/kernel/tracing/uprobe_events"
    support.need(pending, "tracepoints")
    local _, _, result = python.run([[
      perfscript record -s gil --print-perf-command -- $python app.py | sed "s/perfscript:/spec_$$:/" >record.sh
      sh record.sh]], [[
def power(): return 7 ** 900000
def log(): return 1
stall(lambda: (power(), log()))]])
    row(support.report("gil", result.data).stalls, "func", "power")
  end)
end)
