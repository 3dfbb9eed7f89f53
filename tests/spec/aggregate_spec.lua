local json = require "dkjson"
local streams = require "streams"
local support = require "support"

local function write(time, comm, fd, count)
  return { "a:write", time = time, tid = #comm, comm = comm, fields = { fd = fd, count = count } }
end
local WRITES = { write(1e9, "a", 3, 10), write(1.5e9, "bb", 3, 1), write(1.7e9, "bb", 4, 2), write(4e9, "bb", 4, 4) }

local function report(code, events)
  return support.report(support.script(code), streams.write(events or WRITES))
end

local function on_writes(declaration, add)
  return ('local a = %s perf.on("a:write", function(e, f) a:add(%s) end)'):format(declaration, add)
end

local function error_of(code)
  local result = support.run("-s", support.script(code), streams.write(WRITES))
  assert.equal(1, result.status)
  return result.stderr
end

describe("an aggregate", function()
  it("counts, sums and gives statistics by its keys, greatest first", function()
    assert.same({ { comm = "bb", count = 3 }, { comm = "a", count = 1 } },
      report(on_writes('perf.count("t", "comm")', "e.comm")).t)
    assert.same(
      { { comm = "a", fd = 3, sum = 10 }, { comm = "bb", fd = 4, sum = 6 }, { comm = "bb", fd = 3, sum = 1 } },
      report(on_writes('perf.sum("t", "comm", "fd")', "e.comm, f.fd, f.count")).t)
    assert.same({ { count = 4, sum = 17, min = 1, mean = 4.25, max = 10, p50 = 2, p99 = 10 } },
      report(on_writes('perf.stats "t"', "f.count")).t)
  end)

  it("shows its unit in the headings", function()
    assert.matches("count +sum bytes +min bytes",
      support.lua(on_writes('perf.stats { "t", unit = "bytes" }', "f.count"), streams.write(WRITES)))
  end)

  it("can itself be the handler of listed keys", function()
    assert.same(report(on_writes('perf.sum("t", "comm")', "e.comm, f.count")).t,
      report 'perf.on("a:write", { "comm", "f.count" }, perf.sum("t", "comm"))'.t)
  end)

  it("tells keys apart as a Lua table does, and takes nil", function()
    local long = ("x"):rep(100)
    local rows = report([[
      local a = perf.count("t", "key")
      for _, key in ipairs { 1, 1.0, "1", true, false, 0, 0.5, ("x"):rep(100), ("xx"):rep(50) } do
        a:add(key)
        collectgarbage()
      end
      a:add(nil)]]).t
    local counts = {}
    for _, row in ipairs(rows) do counts[row.key == nil and "unknown" or row.key] = row.count end
    assert.same({ [1] = 2, ["1"] = 1, [true] = 1, [false] = 1, [0] = 1, [0.5] = 1, [long] = 2, unknown = 1 }, counts)
  end)

  it("agrees with a table on many keys", function()
    assert.equal("true\n", support.lua([[
      math.randomseed(1)
      local a, sums, count = perf.sum { "t", "x", "y", report = false }, {}, 0
      for _ = 1, 20000 do
        local x, y, value = "k" .. math.random(80), math.random(-40, 40), math.random(-9, 9)
        a:add(x, y, value)
        count = count + (sums[x .. " " .. y] and 0 or 1)
        sums[x .. " " .. y] = (sums[x .. " " .. y] or 0) + value
      end
      collectgarbage()
      for _, row in ipairs(a:rows()) do assert(row.sum == sums[row.x .. " " .. row.y]) end
      print(#a:rows() == count)]]))
  end)

  it("sums fractions, and does not wrap", function()
    assert.equal(0.75, report 'local a = perf.sum "t" a:add(0.5) a:add(0.25)'.t[1].sum)
    assert.equal(2 ^ 64, report 'local a = perf.sum "t" a:add(math.maxinteger) a:add(math.maxinteger)'.t[1].sum)
  end)

  it("merges as if the events were one recording's", function()
    local script = support.script(on_writes('perf.stats("t", "fd")', "f.fd, f.count"))
    local first, second = streams.write { WRITES[1], WRITES[3] }, streams.write { WRITES[2], WRITES[4] }
    assert.same(support.report(script, streams.write(WRITES)).t, support.report(script, first, second).t)
    assert.matches("t: 4\n[^\n]*2 – 4 +1 [^\n]*\n[^\n]*4 – 8 +1 ", support.output("-s", script, first, second))
  end)

  it("draws a flame graph of stacks, and adds up those that have the same names", function()
    local script = support.script [[
      local a = perf.count("t", "stack")
      perf.on("sample", function(e) a:add(e.callchain) end)]]
    local path = streams.write {
      { "cpu-clock", callchain = { "leaf", "main" } }, { "cpu-clock", callchain = { "main" } },
      { "cpu-clock", callchain = { 0x10 } }, { "cpu-clock", callchain = { 0x20 } },
    }
    assert.same(
      { { stack = "[unknown]", count = 2 }, { stack = "main", count = 1 }, { stack = "main;leaf", count = 1 } },
      support.report(script, path).t)
    assert.matches("flamegraph", support.output("-s", script, "--format", "html", path))
  end)

  it("cuts time into intervals, and draws them as a line", function()
    local code = on_writes('perf.sum { "t", interval = 1 }', "f.count")
    assert.same({ { start_s = 0, sum = 13 }, { start_s = 3, sum = 4 } }, report(code).t)
    local path = streams.write(WRITES)
    assert.matches("\n13 ┤" .. ("─"):rep(16) .. "╮\n", support.lua(code, path), 1, true)
    assert.matches('d="M0.0 0.0h0L266.7 200.0L533.3 200.0L800.0 138.5"',
      support.lua(code, "--format", "html", path), 1, true)
  end)

  it("takes columns of the script's choice", function()
    local expected = { { calls = 4, large = 1, bytes = 17, most_us = 0.01, mean = 4.25 } }
    assert.same(expected, report(on_writes([[perf.aggregate {
      "t", false, columns = {
        { "calls", "count" }, { "large", "count", of = 2 }, { "bytes", "sum" }, { "most_us", "max" },
        { "mean", merge = { ratio = { "bytes", "calls" } } },
      },
    }]], "e.comm, f.count, f.count > 5 and 1 or nil")).t)
  end)

  it("may be made by a report handler, each time anew", function()
    local shown = support.lua([[
      perf.on("report", function() perf.count "t":add() end)
      perf.on("end", function() perf.context():report() end)]], "--format", "json", streams.write(WRITES))
    assert.same({ { count = 1 } }, json.decode(shown).t)
  end)

  it("refuses misuse clearly", function()
    assert.matches("case.lua:1: .*1 key%(s%) and then 1 value", error_of(on_writes('perf.sum("t", "comm")', "e.comm")))
    assert.matches("number expected, got nil", error_of(on_writes('perf.sum "t"', "e.addr")))
    assert.matches("a whole number is expected", error_of(on_writes('perf.stats "t"', "0.5")))
    assert.matches("a table cannot be the key", error_of(on_writes('perf.count("t", "k")', "{}")))
    assert.matches("case.lua:1: .*a name of its own", error_of 'perf.count("t", "count")')
    assert.matches("did you mean 'interval'", error_of 'perf.count { "t", intervall = 1 }')
  end)
end)

describe("perf.on_call", function()
  local function pairs_of(entry, events)
    local code = "perf.on_call(%s, function(entry, exit, ns) io.write(entry.time, '+', ns, ' ') end)"
    return support.lua(code:format(entry), streams.write(events))
  end

  it("pairs within each thread, through recursion, and not across lost events", function()
    local function at(time, name, tid) return { "a:" .. name, time = time, tid = tid or 1, fields = {} } end
    assert.equal("3+2 4+2 2+5 ", pairs_of('"a:in", "a:out"', {
      at(1, "out"), at(2, "in"), at(3, "in"), at(4, "in", 2), at(5, "out"), at(6, "out", 2), at(7, "out"),
      at(8, "in"), { "lost", time = 9 }, at(10, "out"),
    }))
  end)

  it("keeps the functions of a glob apart", function()
    local function at(time, name) return { "syscalls:sys_" .. name, time = time, fields = {} } end
    assert.equal("1+2 ", pairs_of('"syscalls:sys_enter_*"', { at(1, "enter_a"), at(2, "enter_b"), at(3, "exit_a") }))
  end)

  it("goes by the stack pointer of probes, past calls that never return", function()
    support.need(pending, "cc", "tracepoints")
    local folder = support.scratch()
    support.write(folder .. "/app.c", [[
      #include <setjmp.h>
      static jmp_buf back;
      long down(long n, int jumps) {
        if (n == 0 && jumps) longjmp(back, 1);
        return n ? down(n - 1, jumps) + 1 : 0;
      }
      int main(void) { if (!setjmp(back)) down(5, 1); return down(100, 0) != 100; }]])
    support.must("cc -O0 -o app app.c", folder)
    local script = support.script [[
      perf.on_call("uprobe:./app:down", function(entry, exit) print(entry.fields.arg0, exit.fields.retval) end)]]
    local lines = support.lines(support.must({ support.perfscript, "record", "-s", script, "./app" }, folder).stdout)
    assert.is_true(#lines >= 50) -- the kernel follows returns only so deep
    assert.equal("100\t100", lines[#lines])
    for _, line in ipairs(lines) do assert.matches("^(%d+)\t%1$", line) end
  end)
end)
