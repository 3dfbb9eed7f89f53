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

  rows() { perfscript --eval "for _, row in ipairs(perf.run('$1', 'perf.data').$2) do print($3) end"; }

  ifconfig lo up
  perfscript record -q -a -s netdev-times --report /dev/null -- known
  rows netdev-times devices "row.direction .. '_packets ' .. row.packets"
  echo kernel_packets $(cat /sys/class/net/lo/statistics/rx_packets)
  perfscript record -q -a -s net_dropmonitor --report /dev/null -- known
  rows net_dropmonitor drops "row.reason .. ' ' .. row.drops"

  echo 0 >/proc/sys/vm/compaction_proactiveness
  dd if=/dev/zero of=/tmp/sparse bs=1M count=16 2>/dev/null
  vmstat() { sed -nE "s/^(pgmigrate_success|compact_(isolated|free_scanned|migrate_scanned)) /$1_&/p" /proc/vmstat; }
  vmstat before
  perfscript record -q -s compaction-times --report /dev/null -- sh -c 'echo 1 >/proc/sys/vm/compact_memory'
  vmstat after
  rows compaction-times total "('pages_moved %d pages_isolated %d pages_scanned %d'):format(row.moved,
    row.free_isolated + row.migrate_isolated, row.migrate_scanned)"

  perfscript record -q -s mem-phys-addr -e page-faults -c 1 --report /dev/null -- known
  echo present $(count sample "e.phys_addr ~= 0")
  rows mem-phys-addr memory "row.memory == 'System RAM' and 'in_ram ' .. row.samples or ''"
]]

describe("in a guest, record", function()
  local results

  local function result(name)
    support.need(pending, "cc", "qemu-system-x86_64", "busybox", "cpio", "no sanitizer")
    if not KERNEL then pending "needs GUEST_KERNEL, the path of a kernel for x86-64" end
    if not results then
      local known = support.scratch() .. "/known"
      support.must { "cc", "-pthread", "-o", known, support.data "library/known.c" }
      results = support.must {
        support.root .. "/tests/guest/run", KERNEL, COMMANDS, recording.family(), recording.workload(), known,
      }
    end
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

  it("counts every packet and every drop with -a", function()
    local sent, refusals = 29, 9
    for _, name in ipairs { "kernel_packets", "rx_packets", "tx_packets" } do
      assert.equal(sent + refusals, result(name))
    end
    assert.equal(refusals, result "NO_SOCKET")
  end)

  it("counts the pages that compaction handles as the kernel does", function()
    for ours, counter in pairs {
      pages_moved = "pgmigrate_success", pages_isolated = "compact_isolated", pages_scanned = "compact_migrate_scanned",
    } do
      assert.equal(result("after_" .. counter) - result("before_" .. counter), result(ours))
    end
    assert.is_true(result "pages_moved" > 0)
  end)

  it("finds the pages of faults in the machine's RAM", function()
    assert.is_true(result "present" > 0)
    assert.equal(result "present", result "in_ram")
  end)
end)
