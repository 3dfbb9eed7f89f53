local support = require "support"
local workload = require "workload"

describe("callchains", function()
  local ARM64 = { "--symfs", support.data "stacks/symfs", support.data "stacks/arm64-dwarf.data" }
  local function on_fixture(code) return support.lua(code, table.unpack(ARM64)) end

  it("are not resolved, and open no binary, until one is read", function()
    local script = [[
      local samples = 0
      perf.on("sample", function(e)
        samples = samples + 1
        local _ = e.comm, e.ip, e.ips, e.period, samples <= %d and e.callchain
      end)
      perf.on("end", function()
        local counters = require("perf.core").stacks.counters()
        print(samples > 10, counters.callchains_resolved, counters.binaries_opened > 0)
      end)]]
    assert.equal("true\t0\tfalse\n", on_fixture(script:format(0)))
    assert.equal("true\t3\ttrue\n", on_fixture(script:format(3)))
  end)

  it("are one value when equal, across processes and sessions", function()
    local first, second = workload.record(pending, {}), workload.record(pending, {})
    assert.equal("true\ttrue\n", support.lua(([=[
      local function stacks(path, key)
        local session <close>, found = perf.open(path), {}
        for e in session:samples() do found[e[key]] = e.callchain[1].symbol == "step" or nil end
        return found
      end
      local function shared(key)
        local known = stacks(%q, key)
        collectgarbage()
        for stack in pairs(stacks(%q, key)) do
          if known[stack] then return true end
        end
      end
      print(shared "callchain", shared "callpath")]=]):format(first, second), first))
  end)

  it("are collected when nothing refers to them", function()
    assert.equal("nil\n", on_fixture [[
      local seen = setmetatable({}, { __mode = "k" })
      perf.on("sample", function(e) seen[e.callchain] = true end)
      perf.on("end", function()
        collectgarbage()
        print(next(seen))
      end)]])
  end)

  for kind, how in pairs { dwarf = {}, fp = { cc = "-fno-omit-frame-pointer", record = "-g" } } do
    it("have inlined frames, and lines that load after the session has gone, from " .. kind, function()
      local data = workload.record(pending, how)
      local expected = ("step true workload.c:%d\nleaf false workload.c:%d\nmiddle false workload.c:%d\n"):format(
        workload.line "the hot line", workload.line "the call of step", workload.line "the call of leaf")
      assert.equal(expected, support.lua(([[
        local function find()
          local session <close> = perf.open(%q)
          for e in session:samples() do
            if e.callchain[1].inlined and e.callchain[2] == e.frame and e.symbol == "leaf" then return e.callchain end
          end
        end
        local chain = find()
        collectgarbage()
        collectgarbage()
        for i = 1, 3 do
          local frame = chain[i]
          print(("%%s %%s %%s:%%d"):format(frame.symbol, frame.inlined, frame.file:match "[^/]*$", frame.line))
        end]]):format(data), data))
    end)
  end

  it("can be indexed, iterated and printed", function()
    assert.same({
      "4\tnil\tnil\tfalse\t4\t4",
      "_start;run;middle;leaf\t_start;run;middle;leaf",
      "_start+0x7 (/opt/demo/arm64)\t_start (/opt/demo/arm64)",
      "address dso file inlined jit kernel line name offset python symbol",
      "dso inlined jit kernel name python symbol",
    }, support.lines(on_fixture [[
      local function keys(frame)
        local names = {}
        for name in pairs(frame) do names[#names + 1] = name end
        table.sort(names)
        return table.concat(names, " ")
      end
      perf.on("sample", function(e)
        local chain, last = e.callchain, nil
        for i, frame in pairs(chain) do last = frame == chain[i] and i end
        print(#chain, chain[0], chain[5], chain.truncated, last, #chain:frames())
        print(chain:folded(), e.callpath)
        print(chain[4], e.callpath[4])
        print(keys(chain[1]))
        print(keys(e.callpath[1]))
        perf.stop()
      end)]]))
  end)

  it("cannot be changed, since samples share them", function()
    local lines = support.lines(on_fixture [[
      perf.on("sample", function(e)
        local frame = e.callchain[1]
        local name = frame.name
        for _, key in ipairs { "name", "dso", "mine" } do print(select(2, pcall(function() frame[key] = "x" end))) end
        print(frame.name == name)
        perf.stop()
      end)]])
    for i = 1, 3 do assert.matches("a frame cannot be changed", lines[i]) end
    assert.equal("true", lines[4])
  end)

  it("suggest the key that was meant", function()
    for code, meant in pairs { ["e.callchain.truncate"] = "truncated", ["e.callchain[1].symbl"] = "symbol" } do
      local script = support.script(('perf.on("sample", function(e) print(%s) end)'):format(code))
      local result = support.run("-s", script, table.unpack(ARM64))
      assert.equal(1, result.status)
      assert.matches("did you mean '" .. meant, result.stderr)
    end
  end)
end)
