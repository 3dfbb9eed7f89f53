local support = require "support"
local library = require "library"

local CALLS = support.data "library/calls.data"
local ENTER, EXIT = "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"
local by, made_up = library.by, library.made_up

local function enter(time, id, tid) return { ENTER, time = time, tid = tid, fields = { id = id } } end
local function exit(time, id, ret, tid) return { EXIT, time = time, tid = tid, fields = { id = id, ret = ret } } end

-- perf's scripts print numbers where they lack a table of names. These are from the kernel's syscall_64.tbl.
local function syscall_name(word)
  local header = support.must "echo '#include <asm/unistd_64.h>' | cc -E -dM -".stdout
  return header:match("__NR_(%S+) " .. word .. "\n") or word
end

local function need_names()
  if not support.sh "uname -m".stdout:find "x86_64" then pending "needs the headers of x86-64" end
  support.need(pending, "cc")
end

describe("syscall-counts", function()
  it("counts what perf's script counts", function()
    need_names()
    local expected = {}
    for word, count in library.perf_script(pending, "syscall-counts.py", CALLS):gmatch "\n([%w_]+) +(%d+)%f[\n]" do
      expected[syscall_name(word)] = tonumber(count)
    end
    assert.equal(4, expected.write)
    assert.same(expected, by(support.report("syscall-counts", CALLS).syscalls, "syscall", "calls"))
  end)

  it("pairs each thread's entries and exits", function()
    local report = made_up("syscall-counts", {
      exit(1e6, 0, 5, 1), enter(2e6, 0, 1), enter(3e6, 0, 2), exit(4e6, 0, -2, 1), exit(9e6, 0, 1, 2), enter(10e6, 231),
    })
    assert.same({
      { syscall = "read", calls = 2, errors = 1, timed = 2, total_ms = 8, min_ms = 2, avg_ms = 4, max_ms = 6 },
      { syscall = "exit_group", calls = 1, errors = 0, timed = 0, total_ms = 0 },
    }, report.syscalls)
    assert.same({ { syscall = "read", error = "ENOENT", count = 1 } }, report.errors)
  end)

  it("times no call across lost events", function()
    local report = made_up("syscall-counts", {
      enter(1e6, 0), { "lost" }, exit(9e6, 0, 0), enter(1e7, 0), exit(2e7, 1, 0),
    })
    assert.same({ { syscall = "read", calls = 2, errors = 0, timed = 0, total_ms = 0 } }, report.syscalls)
  end)

  it("takes neither an address nor what a signal interrupted for an error", function()
    local report = made_up("syscall-counts", {
      enter(1, 9), exit(2, 9, -4096), enter(3, 15), exit(4, -1, -4), enter(5, 0), exit(6, 0, -512),
    })
    assert.same({ { syscall = "read", error = "ERESTARTSYS", count = 1 } }, report.errors)
    assert.equal(1, by(report.syscalls, "syscall", "timed").rt_sigreturn)
  end)

  it("leaves unknown what was not recorded", function()
    assert.same({ { syscall = "read", calls = 1, timed = 0 } }, made_up("syscall-counts", { enter(1, 0) }).syscalls)
    assert.same({ { syscall = "read", calls = 1, errors = 1, timed = 0 } },
      made_up("syscall-counts", { exit(1, 0, -1) }).syscalls)
  end)

  it("uses the names of the recording's architecture", function()
    local names = { x86_64 = "uname", aarch64 = "read", i686 = "dup2", armv7l = "dup2", riscv64 = "read", vax = "63" }
    for arch, name in pairs(names) do
      assert.equal(name, made_up("syscall-counts", { arch = arch, enter(1, 63) }).syscalls[1].syscall)
    end
    assert.equal("dup2",
      made_up("syscall-counts", { arch = "s390x", big_endian = true, enter(1, 63) }).syscalls[1].syscall)
    assert.equal("-101", made_up("syscall-counts", { enter(1, -101) }).syscalls[1].syscall)
    assert.equal("35", made_up("syscall-counts", { arch = "mips", exit(1, 4003, -35) }).errors[1].error)
  end)

  it("names the calls of a 32-bit program by its own table", function()
    local function exec(vdso)
      return { "comm", tid = 1, comm = "app", fields = { exec = true } },
        { "mmap", tid = 1, fields = { start = vdso, size = 4096, path = "[vdso]" } }
    end
    local events = {}
    local function add(...) table.move({ ... }, 1, select("#", ...), #events + 1, events) end
    -- 3 is close in syscall_64.tbl, and read in syscall_32.tbl.
    add(exec(0x7ffff7fc1000))
    add(enter(nil, 3, 1), exit(nil, 3, -9, 1), enter(nil, 0, 1), exit(nil, 0, 0, 1))
    add(exec(0xf7fc1000))
    add(enter(nil, 3, 1), exit(nil, 3, -4, 1))
    assert.same({ close = 1, read = 2 }, by(made_up("syscall-counts", events).syscalls, "syscall", "calls"))
    assert.same({ ["close EBADF"] = 1, ["read EINTR"] = 1 },
      by(made_up("failed-syscalls", events).errors, "syscall error", "count"))
  end)

  it("names the calls of a real 32-bit program that a shell starts", function()
    need_names()
    support.need(pending, "tracepoints")
    local folder = support.scratch()
    support.write(folder .. "/app.s", ".globl _start; _start: mov $20, %eax; int $0x80; mov $1, %eax; int $0x80\n")
    if support.sh("cc -m32 -nostdlib -static -o app app.s && ./app", folder).status ~= 0 then
      pending "needs a kernel that runs 32-bit programs"
    end
    support.must("perf record -q -N -e 'raw_syscalls:*' -o perf.data -- sh -c './app; true'", folder)
    local report = support.report("syscall-counts", folder .. "/perf.data", "--", "app")
    assert.same({ getpid = 1, exit = 1 }, by(report.syscalls, "syscall", "calls"))
  end)

  it("narrows to a name, a pid or a tid", function()
    local events = {
      { ENTER, pid = 5, tid = 5, comm = "a", fields = { id = 0 } },
      { ENTER, pid = 5, tid = 6, comm = "b", fields = { id = 1 } },
      { ENTER, pid = 7, tid = 7, comm = "a", fields = { id = 2 } },
    }
    for word, calls in pairs { a = { read = 1, open = 1 }, [5] = { read = 1, write = 1 }, [6] = { write = 1 } } do
      assert.same(calls, by(made_up("syscall-counts", events, "--", word).syscalls, "syscall", "calls"))
    end
  end)
end)

describe("syscall-counts-by-pid", function()
  it("has the times and errors of perf trace -s", function()
    support.need(pending, "perf")
    local theirs = support.sh { "perf", "trace", "-f", "-s", "-i", CALLS }
    if theirs.status ~= 0 then pending "needs a perf that has perf trace" end
    local ours, compared, tid = by(support.report("syscall-counts-by-pid", CALLS).syscalls, "tid syscall"), 0, nil
    for _, line in ipairs(support.lines(theirs.stdout .. theirs.stderr)) do
      tid = line:match "%((%d+)%), %d+ events" or tid
      local name, calls, errors, total, min, avg, max = line:match("^ +([%w_]+)" .. (" +([%d.]+)"):rep(7) .. "%%")
      -- perf counts a return whose entry it did not see, that of execve or a child's of clone, as a call of no time.
      if name and total ~= "0.000" then
        local row = ours[tid .. " " .. name]
        assert.same({ tonumber(calls), tonumber(errors) }, { row.calls, row.errors })
        for key, value in pairs { total_ms = total, min_ms = min, avg_ms = avg, max_ms = max } do
          assert.near(tonumber(value), row[key], 0.00051)
        end
        compared = compared + 1
      end
    end
    assert.is_true(compared > 25)
  end)

  it("counts what perf's script counts", function()
    need_names()
    local expected, tid = {}, nil
    for _, line in ipairs(support.lines(library.perf_script(pending, "syscall-counts-by-pid.py", CALLS))) do
      tid = line:match "^calls %[(%d+)%]" or tid
      local word, count = line:match "^  ([%w_]+) +(%d+)$"
      if word then expected[tid .. " " .. syscall_name(word)] = tonumber(count) end
    end
    assert.same(expected, by(support.report("syscall-counts-by-pid", CALLS).syscalls, "tid syscall", "calls"))
  end)
end)

describe("failed-syscalls", function()
  it("counts what perf's script counts", function()
    local count = library.perf_script(pending, "failed-syscalls.pl", CALLS):match "\ncalls +(%d+)"
    assert.same({ { comm = "calls", errors = tonumber(count) } }, support.report("failed-syscalls", CALLS).programs)
  end)

  it("finds the failures that the workload makes", function()
    local errors = by(support.report("failed-syscalls", CALLS).errors, "syscall error", "count")
    assert.same({ 1, 1, 2 }, { errors["read EBADF"], errors["write EBADF"], errors["openat ENOENT"] })
  end)

  it("has the same by thread as perf's script", function()
    need_names()
    local expected, tid, syscall = {}, nil, nil
    for _, line in ipairs(support.lines(library.perf_script(pending, "failed-syscalls-by-pid.py", CALLS))) do
      tid, syscall = line:match "^calls %[(%d+)%]" or tid, line:match "syscall: (%S+)" or syscall
      local name, count = line:match "err = (%S+) +(%d+)"
      if name then expected[("%s %s %s"):format(tid, syscall_name(syscall), name)] = tonumber(count) end
    end
    assert.same(expected, by(support.report("failed-syscalls-by-pid", CALLS).errors, "tid syscall error", "count"))
  end)
end)

describe("sctop", function()
  it("counts each interval of a file, most frequent first", function()
    local events = { enter(5e9, 0), enter(5.1e9, 1), enter(5.2e9, 1), enter(6e9, 0), enter(9.5e9, 3) }
    assert.same({
      { start_s = 0, syscall = "write", calls = 2 }, { start_s = 0, syscall = "read", calls = 1 },
      { start_s = 1, syscall = "read", calls = 1 }, { start_s = 4, syscall = "close", calls = 1 },
    }, made_up("sctop", events, "--interval", "1").syscalls)
  end)

  it("has the counts of syscall-counts in one long interval", function()
    assert.same(by(support.report("syscall-counts", CALLS).syscalls, "syscall", "calls"),
      by(support.report("sctop", CALLS).syscalls, "syscall", "calls"))
  end)

  it("lets go of an interval in a live view, while the input is silent", function()
    local folder, end_of_round = support.scratch(), string.pack("<I4I2I2", 68, 0, 8)
    support.write(folder .. "/events", support.read(library.recording { enter(1, 0) }) .. end_of_round:rep(2))
    local script = support.script [[
      local top = require("perf.models.intervals").attach(0.05, "calls", function()
        return require("perf.models.syscall_counts").attach { only = "calls" }.calls
      end)
      local seen
      perf.every(0.01, function()
        local row = top:rows()[1]
        if seen and not row then print(seen) perf.stop() end
        seen = seen or row and row.syscall
      end)]]
    assert.equal("read\n", support.must(("mkfifo pipe; exec 3<>pipe; cat events >&3; %s --live -s %s - <&3"):format(
      support.quote(support.perfscript), support.quote(script)), folder).stdout)
  end)

  it("refuses an interval of no time", function()
    local result = support.run("-s", "sctop", "--interval", "0", CALLS)
    assert.equal(2, result.status)
    assert.matches("0.001", result.stderr)
  end)
end)

-- The rows of one of the tables that perf's rw scripts print, as arrays of words.
local function section(text, heading)
  local rows = {}
  for line in (text .. "\n"):match(heading .. ".-%-\n(.-\n)\n"):gmatch "[^\n]+" do
    rows[#rows + 1] = library.words(line)
  end
  assert.is_true(#rows > 0)
  return rows
end

describe("reads and writes", function()
  it("are those of perf's rw-by-file", function()
    local theirs = library.perf_script(pending, "rw-by-file.pl", CALLS, "calls")
    local ours = by(support.report("rw-by-file", CALLS, "--", "calls").files, "fd")
    for heading, keys in pairs { read = { "reads", "bytes_requested" }, write = { "writes", "bytes_offered" } } do
      for _, row in ipairs(section(theirs, "file " .. heading)) do
        local file = ours[tostring(row[1])]
        assert.same(row, { file.fd, file[keys[1]], file[keys[2]] })
      end
    end
  end)

  for script, peer in pairs { ["rw-by-pid"] = "rw-by-pid.pl", rwtop = "rwtop.pl" } do
    it("are those of perf's " .. script, function()
      local theirs, ours = library.perf_script(pending, peer, CALLS), by(support.report(script, CALLS).threads, "tid")
      assert.equal(3, #section(theirs, "read counts"))
      for _, row in ipairs(section(theirs, "read counts")) do
        local thread = ours[tostring(row[1])]
        assert.same(row, { thread.tid, thread.comm, thread.reads, thread.bytes_requested, thread.bytes_read })
      end
      local row = section(theirs, "write counts")[1]
      local thread = ours[tostring(row[1])]
      assert.same(row, { thread.tid, thread.comm, thread.writes, thread.bytes_offered })
    end)
  end

  it("tell the bytes that were written from those that were offered", function()
    local report = support.report("rw-by-pid", CALLS)
    assert.same({ 607, 600 }, { report.threads[1].bytes_offered, report.threads[1].bytes_written })
    assert.same({ ["read EBADF"] = 1, ["write EBADF"] = 1 }, by(report.errors, "syscall error", "count"))
  end)

  it("leave bytes unknown where exits were not recorded", function()
    local events = { { "syscalls:sys_enter_read", comm = "a", fields = { fd = 0xffffffff, count = 9 } } }
    assert.same({ { comm = "a", fd = -1, reads = 1, bytes_requested = 9 } }, made_up("rw-by-file", events).files)
  end)

  it("include their relatives, whose vectors have no known size", function()
    local events = {
      formats = { ["syscalls:sys_enter_read"] = { "int fd", "long count" }, ["syscalls:sys_exit_read"] = { "long ret" },
        ["syscalls:sys_enter_write"] = { "int fd", "long count" }, ["syscalls:sys_exit_write"] = { "long ret" } },
      { "syscalls:sys_enter_pread64", comm = "a", fields = { fd = 3, count = 9 } },
      { "syscalls:sys_exit_pread64", fields = { ret = 4 } },
      { "syscalls:sys_enter_writev", fields = { fd = 3, vlen = 2 } },
      { "syscalls:sys_exit_writev", fields = { ret = 7 } },
    }
    for script, key in pairs { ["rw-by-file"] = "files", rwtop = "threads" } do
      local row = made_up(script, events)[key][1]
      assert.same({ 1, 9, 4, 1, 7 },
        { row.reads, row.bytes_requested, row.bytes_read, row.writes, row.bytes_written, row.bytes_offered })
    end
  end)

  it("belong to the interval in which they happen", function()
    local rows = made_up("rwtop", {
      { "syscalls:sys_enter_read", time = 1e9, fields = { fd = 3, count = 9 } },
      { "syscalls:sys_exit_read", time = 5e9, fields = { ret = 4 } },
    }).threads
    for i, row in ipairs(rows) do rows[i] = { row.start_s, row.reads, row.bytes_read } end
    assert.same({ { 0, 1, 0 }, { 3, 0, 4 } }, rows)
  end)
end)

describe("futex-contention", function()
  it("lists the waits that never ended", function()
    local function call(name, tid, ms, fields)
      return { ("syscalls:sys_%s_futex"):format(name), tid = tid, comm = "a", time = ms * 1e6, fields = fields }
    end
    local report = made_up("futex-contention", {
      call("enter", 7, 1, { uaddr = 16, op = 0 }), call("enter", 8, 2, { uaddr = 32, op = 0 }),
      call("exit", 8, 5, { ret = 0 }),
    })
    assert.same({ { pid = 7, tid = 7, comm = "a", lock = "0x10", op = "WAIT", since_s = 0.001 } }, report.unfinished)
  end)

  it("has the waits of perf's script", function()
    local ours, compared = by(support.report("futex-contention", CALLS).locks, "tid lock op"), 0
    -- perf's average is not the mean: it weights later waits more.
    local pattern = "%[(%d+)%] lock (%x+) contended (%d+) times, %d+ avg ns %[max: (%d+) ns, min (%d+) ns"
    for tid, lock, waits, max, min in library.perf_script(pending, "futex-contention.py", CALLS):gmatch(pattern) do
      local row = ours[("%s 0x%s WAIT"):format(tid, lock)]
      assert.equal(tonumber(waits), row.waits)
      assert.near(max / 1e6, row.max_ms, 1e-9)
      assert.near(min / 1e6, row.min_ms, 1e-9)
      compared = compared + 1
    end
    assert.equal(2, compared)
  end)

  it("counts every kind of wait, and no wake", function()
    local events = {}
    for i, call in ipairs { { 128, 1e6 }, { 1, 9e6 }, { 128, 2e6 }, { 0, 6e6 }, { 393, 5e6 } } do
      events[#events + 1] = { "syscalls:sys_enter_futex", time = i * 1e9, fields = { uaddr = 16, op = call[1] } }
      events[#events + 1] = { "syscalls:sys_exit_futex", time = i * 1e9 + call[2], fields = { ret = 0 } }
    end
    assert.same({ WAIT = 3, WAIT_BITSET = 5 }, by(made_up("futex-contention", events).locks, "op", "avg_ms"))
  end)
end)
