-- Recording in a virtual machine of our own: whole machines, and the kernel that $GUEST_KERNEL names.
local recording = require "recording"
local support = require "support"

local KERNEL = os.getenv "GUEST_KERNEL"

-- Booting takes seconds, so one guest runs all the commands. Each prints lines of "NAME VALUE".
local COMMANDS = [[
  count() { perfscript --eval "local n = 0; perf.on('$1', function(e, f) n = n + ($2 and 1 or 0) end)
    perf.on('end', function() print(n) end)"; }

  for run in 1 2 3; do
    perfscript record -q -e uprobe:/bin/family:probed -- env family calls 50
    echo probes$run $(count sample true)
  done

  perfscript record -q -s wakeup-latency --report /dev/null -- family ticks 50 >truth
  echo wakeups $(count sched:sched_waking "f.comm == 'ticker'")
  perfscript record -q -s sched-migration --report /dev/null -- family ticks 50 >truth
  read tid moves _ <truth
  echo moves $moves
  echo migrations $(count sched:sched_migrate_task "f.pid == $tid")

  perfscript record -q -e '{cpu-clock,task-clock}:S' -- workload work 20 >/dev/null
  echo members $(count task-clock true)

  for i in $(seq 60); do sleep 2 & sleep 0.02; done &
  perfscript record -q -a -e syscalls:sys_enter_exit_group -- sleep 4
  echo nameless $(count sample "e.comm:find '^:' or not e.dso")

  perfscript record -q -a -e uprobe:family:probed,uprobe:libc:malloc -- sh -c 'family calls 50; perfscript -l >list'
  echo machine_probes $(count uprobe:family:probed true)
  echo machine_mallocs $(count uprobe:libc:malloc "e.comm == 'perfscript'")
  echo own_mallocs $(count uprobe:libc:malloc "e.comm == 'drain' or e.comm == 'keeper' or e.comm == 'catcher'")

  mkdir /sys/fs/cgroup/chosen
  both='workload calls 300; echo $$ >/sys/fs/cgroup/chosen/cgroup.procs; sleep 0.1; workload calls 500'
  perfscript record -q -a -e syscalls:sys_enter_getppid -- sh -c "$both" >/dev/null
  echo everywhere $(count sample "e.comm == 'workload'")
  perfscript record -q -G chosen -e syscalls:sys_enter_getppid -- sh -c "$both" >/dev/null
  echo chosen $(count sample "e.comm == 'workload' and e.symbol:find 'getppid'")
]]

describe("in a guest, record", function()
  local results

  local function result(name)
    support.need(pending, "cc", "qemu-system-x86_64", "busybox", "cpio", "no sanitizer")
    if not KERNEL then pending "needs GUEST_KERNEL, the path of a kernel for x86-64" end
    results = results or support.must {
      support.root .. "/tests/guest/run", KERNEL, COMMANDS, recording.family(), recording.workload(),
    }
    return tonumber(results.stdout:match(name .. " (%d+)")), results.stdout .. results.stderr
  end

  it("keeps uprobes in every descendant", function()
    for run = 1, 3 do assert.equal(1000, result("probes" .. run)) end
  end)

  it("sees wake-ups and migrations wherever they are raised", function()
    assert.is_true(result "wakeups" >= 50)
    assert.near(result "moves", result "migrations", 1)
  end)

  it("samples a group through its leader", function()
    assert.is_true(result "members" > 0)
  end)

  it("names the processes that start while it does", function()
    assert.equal(0, result "nameless")
  end)

  it("sets probes in every process with -a, and leaves out its own hits", function()
    assert.equal(1000, result "machine_probes")
    assert.is_true(result "machine_mallocs" > 0)
    assert.equal(0, result "own_mallocs")
  end)

  it("takes the whole machine with -a, and one cgroup with -G", function()
    assert.equal(800, result "everywhere")
    assert.equal(500, result "chosen")
  end)
end)
