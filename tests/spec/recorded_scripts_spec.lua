-- `record -s NAME` on tests/data/library/known.c, behind a shell. It does its work three times: in two threads and
-- in a child process.
local json = require "dkjson"
local library = require "library"
local support = require "support"

local by, folder = library.by, nil

local function recorded(script, ...)
  support.need(pending, "cc", "tracepoints")
  if not folder then
    folder = support.scratch()
    support.must({ "cc", "-pthread", "-o", "known", support.data "library/known.c" }, folder)
  end
  local words = { support.perfscript, "record", "-s", script, "--format", "json", ... }
  table.move({ "--", "sh", "-c", "./known; true" }, 1, 4, #words + 1, words)
  return assert(json.decode(support.must(words, folder).stdout))
end

-- A column of the rows that have a value in another.
local function where(rows, key, value, column)
  local found = {}
  for _, row in ipairs(rows) do found[#found + 1] = row[key] == value and row[column] or nil end
  return found
end

describe("a recording of known work gives", function()
  it("its system calls", function()
    local report = recorded "syscall-counts"
    assert.same({ 3000 }, where(report.syscalls, "syscall", "getpgid", "timed"))
    assert.same({ 21 }, where(report.syscalls, "syscall", "chdir", "errors"))
    assert.same({ 1000, 1000, 1000 }, where(recorded "syscall-counts-by-pid".syscalls, "syscall", "getpgid", "calls"))
    assert.same({ 3000 }, where(recorded("sctop", "--interval", "1000").syscalls, "syscall", "getpgid", "calls"))
  end)

  it("its failures", function()
    assert.equal(21, by(recorded "failed-syscalls".errors, "comm syscall error", "count")["known chdir ENOENT"])
    assert.same({ 7, 7, 7 }, where(recorded "failed-syscalls-by-pid".errors, "syscall", "chdir", "count"))
  end)

  it("its reads and writes", function()
    local files = by(recorded "rw-by-file".files, "comm fd")
    assert.same({ 150, 15000, 4500 },
      { files["known 40"].reads, files["known 40"].bytes_read, files["known 41"].bytes_written })
    assert.same({ 1500, 1500, 1500 }, where(recorded "rw-by-pid".threads, "comm", "known", "bytes_written"))
    assert.same({ 50, 50, 50 }, where(recorded("rwtop", "--interval", "1000").threads, "comm", "known", "writes"))
  end)

  it("its waits", function()
    local waits = where(recorded "futex-contention".locks, "waits", 4, "min_ms")
    assert.equal(3, #waits)
    for _, shortest in ipairs(waits) do assert.is_true(shortest >= 5) end
  end)

  -- Other programs' packets may be handled while it runs.
  it("its packets, if --partial allows that others are missing", function()
    local report = recorded("netdev-times", "--partial", "--each", "--tx")
    local udp, ip, ethernet = 8, 20, 14
    assert.equal(29, #where(report.transmitted, "len", 100 + udp + ip + ethernet, "dev"))
    assert.matches("only the packets that were handled", json.encode(report))
    assert.is_true(where(recorded("net_dropmonitor", "--partial").drops, "reason", "NO_SOCKET", "drops")[1] >= 9)
  end)

  it("no count of packets otherwise, and does not run the command", function()
    support.need(pending, "tracepoints")
    local here = support.scratch()
    local function assert_refused(command)
      local result = support.sh((command:gsub("perfscript", support.quote(support.perfscript))), here)
      assert.same({ 1, "" }, { result.status, result.stdout })
      assert.matches("in interrupts.*record with %-a", result.stderr)
    end
    for _, script in ipairs { "netdev-times", "net_dropmonitor" } do
      assert_refused("perfscript record -s " .. script .. " -- echo ran")
      assert_refused("perfscript record -s " .. script .. " -p $$")
      assert_refused("perfscript record -e skb:kfree_skb -p $$ -- true; perfscript -s " .. script)
      assert_refused("perf record -qN -e skb:kfree_skb -o perf.data true; perfscript -s " .. script)
    end
  end)
end)
