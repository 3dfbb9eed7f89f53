local browser = require "browser"
local json = require "dkjson"
local support = require "support"

local SCHED = support.data "recordings/system-sched.data"
local GIL = support.data "gil/01-spin4-py312/perf.data"
local SPIN = support.data "recordings/spin-mixed.data"

-- Runs a batch into a folder, and adds each recording's entry of the index to the result.
local function report(site, ...)
  local result = support.run("report", "-o", site, ...)
  for i, recording in ipairs(json.decode(support.read(site .. "/index.json")).recordings) do
    result[i], recording.folder, recording.ran = recording, site .. "/" .. recording.folder, {}
    for _, analysis in ipairs(recording.analyses) do recording.ran[analysis.script] = true end
  end
  return result
end

local function copy(from, to)
  support.must { "install", "-D", "-m", "644", from, to }
  return to
end

local function script(name, code)
  return copy(support.script(code), ("%s/%s.lua"):format(support.scratch(), name))
end

local COUNT = [[
  local count = 0
  perf.on("sample", function() count = count + 1 end)
  perf.on("report", function(report)
    report:table { key = "totals", columns = { { "samples", merge = "sum" } }, rows = { { samples = count } } }
  end)]]

describe("perfscript report", function()
  it("runs what applies to each recording, with the results of single runs", function()
    local result = report(support.scratch(), SCHED, GIL, SPIN)
    assert.equal(0, result.status, result.stderr)
    assert.is_true(result[1].ran.timechart and result[2].ran.gil and result[3].ran.flamegraph)
    assert.is_nil(result[1].ran.gil or result[1].ran.flamegraph or result[3].ran["export-sqlite"])
    for _, recording in ipairs(result) do
      for name in pairs(recording.ran) do
        local alone = support.report(name, recording.path)
        local together = json.decode(support.read(("%s/%s.json"):format(recording.folder, name)))
        together.warnings = alone.warnings -- those of the session are shared by the scripts
        assert.same(alone, together, name)
      end
    end
  end)

  it("writes the same site with one thread as with many", function()
    local serial, parallel = support.scratch(), support.scratch()
    report(serial, "-j", "1", support.data "")
    assert.is_true(#report(parallel, "-j", "5", support.data "") > 20)
    assert.equal("", support.sh({ "diff", "-rq", serial, parallel }).stdout)
  end)

  it("finds recordings in folders, each once, and keeps equal names apart", function()
    local folder = support.scratch()
    copy(SCHED, folder .. "/a/perf.data")
    copy(GIL, folder .. "/b/a/perf.data")
    copy(SPIN, folder .. "/c/\xff <b>#?")
    support.write(folder .. "/notes.txt", "not a recording")
    support.must { "ln", "-s", "..", folder .. "/a/loop" }
    support.must { "cp", "-r", support.data "recordings/spin-threads-dir.data", folder .. "/threads" }
    local result = report(support.scratch(), "-s", script("count", COUNT), folder, folder .. "/a/perf.data")
    assert.equal(0, result.status, result.stderr)
    assert.equal(4, #result)
    for i, path in ipairs { SCHED, GIL, SPIN, folder .. "/threads" } do
      local samples = json.decode(support.read(result[i].folder .. "/count.json")).totals[1].samples
      assert.equal(#support.lines(support.output("-F", "tid", path)), samples)
    end
  end)

  it("lists a bad file or a failing script, and does the rest", function()
    local empty = support.write(support.scratch() .. "/empty.data", "")
    local result = report(support.scratch(), empty, "missing.data", SCHED, "-s", script("count", COUNT),
      "-s", script("handler", 'perf.on("sample", function() error "in a handler" end)'),
      "-s", script("syntax", "end"),
      "-s", script("quits", 'perf.on("end", function() os.exit(3) end)'),
      "-s", script("figure", [[perf.on("report", function(report)
        report:figure { html = function(out) out:write "<script>" error "in a figure" end }
      end)]]))
    assert.equal(1, result.status)
    assert.matches("empty", result[1].errors[1])
    assert.matches("No such file", result[2].errors[1])
    assert.equal(4, #result[3].errors)
    assert.matches("handler.lua:1: in a handler", result.stderr)
    assert.is_true(support.exists(result[3].folder .. "/count.json"))
    local page = support.read(result[3].folder .. "/index.html")
    assert.matches("in a figure", page)
    assert.equal(1, select(2, page:gsub("<script>", "")))
    assert.equal("", support.must({ "find", result[3].folder, "-name", ".*" }).stdout)
  end)

  it("redoes only what has changed", function()
    local site, count, input = support.scratch(), script("count", COUNT), copy(SCHED, support.scratch() .. "/a.data")
    local function redone(...)
      return tonumber(report(site, input, GIL, "-s", count, ...).stdout:match "(%d+) analysed")
    end
    assert.equal(2, redone())
    local index = support.read(site .. "/index.html")
    assert.equal(0, redone())
    assert.equal(index, support.read(site .. "/index.html"))
    copy(SPIN, input)
    assert.equal(1, redone())
    support.must("rm a-*/count.json", site)
    assert.equal(1, redone())
    assert.equal(2, redone "--rebuild")
    assert.equal(2, redone("--cpu", "0"))
    support.write(count, 'print "changed"')
    assert.equal(2, redone("--cpu", "0"))
    assert.equal("count.output.txt\nindex.html\nindex.json\n", support.must("ls a-*", site).stdout)
  end)

  it("redoes a result when a module, a file that an option names, or the symbols have changed", function()
    local site, symfs, user = support.scratch(), support.scratch(), script("user", 'require "helper"')
    local helper, list = support.write(user:gsub("user%.lua$", "helper.lua"), "return 1"), support.scratch() .. "/list"
    local function redone(...)
      return tonumber(report(site, SPIN, ...).stdout:match "(%d+) analysed")
    end
    local function redone_after(change, ...)
      redone(...)
      assert.equal(0, redone(...))
      change()
      return redone(...)
    end
    assert.equal(1, redone_after(function() support.write(helper, "return 22") end, "-s", user))
    support.write(list, "a")
    assert.equal(1, redone_after(function() support.write(list, "ab") end, "-s", user, "--arg", list))
    assert.equal(1, redone_after(function()
      copy(support.data "recordings/symfs/opt/demo/spin", symfs .. "/opt/demo/spin")
    end, "-s", "hotspots", "--symfs", symfs))
  end)

  it("passes over a FIFO, finds compressed recordings, and lets no link take a name", function()
    local folder = support.scratch()
    for _, name in ipairs { "run-10/perf.data", "run-9/perf.data", "z.data" } do copy(SPIN, folder .. "/" .. name) end
    support.must("mkfifo pipe.data; ln -s run-10 current; ln -s z.data a.data; gzip <z.data >y.data.gz", folder)
    local function found(words)
      local site, names = support.scratch(), {}
      support.must(("%s report -o %s -s %s %s"):format(support.perfscript, site, script("count", COUNT), words), folder)
      for i, recording in ipairs(json.decode(support.read(site .. "/index.json")).recordings) do
        names[i] = recording.path
      end
      return names
    end
    assert.same({ "./run-9/perf.data", "./run-10/perf.data", "./y.data.gz", "./z.data" }, found ".")
    assert.same({ "run-10/perf.data", "z.data" }, found "current/perf.data a.data run-10 z.data")
    assert.same({ "run-10/perf.data" }, found "current/ run-10")
  end)

  it("removes the pages of a recording that is gone, and nothing else", function()
    local site, folder, count = support.scratch(), support.scratch(), script("count", COUNT)
    for _, name in ipairs { "a", "b", "c", "d" } do copy(SPIN, ("%s/%s.data"):format(folder, name)) end
    local before = report(site, "-s", count, folder)
    support.write(before[2].folder .. "/notes.txt", "mine")
    support.must("mkdir mine-123; echo '{\"analyses\":[]}' >mine-123/index.json", site)
    support.must("rm a.data b.data", folder)
    report(site, "-s", count, folder .. "/d.data")
    assert.is_false(support.exists(before[1].folder))
    assert.equal("notes.txt\n", support.must({ "ls", before[2].folder }).stdout)
    assert.is_true(support.exists(before[3].folder .. "/count.json") and support.exists(site .. "/mine-123/index.json"))
  end)

  it("replaces nobody else's index, and writes through no link to one", function()
    for _, name in ipairs { "index.html", "index.json" } do
      local site, theirs = support.scratch(), support.write(support.scratch() .. "/theirs", "theirs")
      assert.equal(0, report(site, SPIN, "-s", "count-by-comm").status)
      support.must { "ln", "-sf", theirs, site .. "/" .. name }
      assert.matches("would be overwritten", support.run("report", "-o", site, SPIN).stderr)
      assert.equal("theirs", support.read(theirs))
    end
  end)

  it("writes through no link that another user put in the place of a recording's folder", function()
    local site, private = support.scratch(), support.scratch()
    local folder = report(site, SPIN, "-s", "count-by-comm")[1].folder
    support.must { "rm", "-r", folder }
    support.must { "ln", "-s", private, folder }
    if support.sh({ "chown", "-h", "65534", folder }).status ~= 0 then pending "needs root, to plant a link" end
    assert.matches("another user", report(site, SPIN, "-s", "count-by-comm")[1].errors[1])
    assert.equal("", support.must({ "ls", "-A", private }).stdout)
  end)

  it("tells a file that lacks events from one that lacks only its last section", function()
    local whole, folder = support.read(SCHED), support.scratch()
    support.write(folder .. "/a.data", whole:sub(1, #whole // 2))
    support.write(folder .. "/b.data", whole:sub(1, -2))
    local result = report(support.scratch(), "-s", "count-by-comm", folder)
    assert.same({ true }, { result[1].is_cut, result[2].is_cut })
  end)

  it("shows a script's warning on the index, and marks its figures", function()
    local site = support.scratch()
    report(site, SPIN, "-s", script("count", COUNT .. ' perf.warn "this is a lower bound"'))
    local index = support.read(site .. "/index.html")
    assert.matches(">warnings<.*count: this is a lower bound.*⚠ 1?%d%d%d", (index:gsub("(%d),(%d)", "%1%2")))
    assert.is_nil(index:find ">ok<")
  end)

  it("keeps what scripts print and export", function()
    local greeter = script("greet", 'perf.on("end", function() print("<hello>", arg[1]) end)')
    local result = report(support.scratch(), "-s", greeter, SPIN, "--", "you")
    assert.equal("<hello>\tyou\n", support.read(result[1].folder .. "/greet.output.txt"))
    assert.matches("&lt;hello&gt;", support.read(result[1].folder .. "/index.html"))
    result = report(support.scratch(), "-s", "stackcollapse", "-s", "export-jsonl", SPIN)
    for name, format in pairs { stackcollapse = "folded", ["export-jsonl"] = "jsonl" } do
      assert.equal(support.output("-s", name, SPIN),
        support.read(("%s/%s.output.%s"):format(result[1].folder, name, format)))
    end
  end)

  it("gates each recording, on every run", function()
    local site, count = support.scratch(), script("count", COUNT)
    for _ = 1, 2 do
      local result = report(site, "-s", count, "--fail-if", "totals[1].samples > 1000", SCHED, SPIN)
      assert.equal(1, result.status)
      assert.same({ { "count: failed: totals[1].samples > 1000" }, {} }, { result[1].errors, result[2].errors })
    end
  end)

  it("exits with 2 for a broken gate", function()
    assert.equal(2, report(support.scratch(), "-s", script("count", COUNT), "--fail-if", "totls[1]", SPIN).status)
  end)

  it("leaves earlier results alone after Ctrl-C", function()
    local site = support.scratch()
    local before = report(site, "-s", script("count", COUNT), SCHED)[1].folder .. "/count.json"
    local content = support.read(before)
    local result = report(site, "-j", "1", SCHED, SPIN, "-s",
      script("count", COUNT .. ' perf.on("begin", function() os.execute "kill -TERM $PPID; sleep 0.2" end)'))
    assert.not_equal(0, result.status)
    assert.same({ { "interrupted" }, { "interrupted" } }, { result[1].errors, result[2].errors })
    assert.equal(content, support.read(before))
  end)

  it("explains a wrong command line", function()
    local site = support.scratch()
    for _, words in ipairs {
      { SCHED }, { "-o", site }, { "-o", site, "-j", "0", SCHED }, { "-o", site, "--fail-if", "true", SCHED },
      { "-o", site, "-s", "gil", "-s", "gil", SCHED },
    } do
      assert.equal(2, support.run("report", table.unpack(words)).status)
    end
    assert.matches("no recording is in", support.run("report", "-o", site, support.scratch()).stderr)
    assert.equal(1, support.run("report", "-o", SCHED, SCHED).status)
    assert.matches("-s NAME", support.run("report", "no-such-name", "-o", site .. "/new").stderr, 1, true)
    assert.is_false(support.exists(site .. "/new"))
  end)

  for name, open in browser.each() do
    it("can be browsed by keyboard, in " .. name, function()
      local site = support.scratch()
      report(site, copy(SCHED, support.scratch() .. "/<img src=x>#.data"), GIL, SPIN)
      local page <close> = open(pending, site .. "/index.html")
      assert.matches("timechart", page:text "body")
      for row = 1, 3 do
        page:eval(("document.querySelector('tbody tr:nth-child(%d) a').focus()"):format(row))
        page:follow()
        assert.is_true(page:eval "document.querySelectorAll('td').length > 20 && !document.querySelector('img')")
        page:press "Tab"
        page:follow()
      end
      assert.same({}, page.errors)
    end)

    it("has on its index the figures of the pages, marked with the reason if in doubt, in " .. name, function()
      local site, folder, whole = support.scratch(), support.scratch(), support.read(GIL)
      copy(support.data "gil/07-forks-deb311-libc/perf.data", folder .. "/run-9.data") -- of which one process is idle
      copy(support.data "gil/12-churn-py39-lost/perf.data", folder .. "/run-10.data")
      support.write(folder .. "/run-11.data", whole:sub(1, #whole // 2))
      local result = report(site, "-s", "gil", folder)
      local page <close> = open(pending, site .. "/index.html")
      local function cells(selector)
        return page:eval(("[...document.querySelectorAll(%q)].map((cell) => cell.textContent)"):format(selector))
      end
      assert.same({ "run-9.data", "run-10.data", "run-11.data" }, cells ".recordings td:first-child")
      assert.same({ "ok", "warnings" }, { table.unpack(cells ".recordings td:nth-child(2)", 1, 2) })
      assert.not_equal("ok", cells(".recordings td:nth-child(2)")[3])
      assert.matches("lost", cells(".recordings td:last-child")[2])
      assert.matches("cut", cells(".recordings td:last-child")[3])
      assert.matches("^⚠ ", cells(".recordings + .card tr:nth-child(2) .number")[1])
      local figures = cells ".recordings + .card tbody tr:first-child .number"
      page:visit(result[1].folder .. "/index.html")
      assert.same(cells ".headlines dd", figures)
      assert.near(tonumber(page:text ".note":match "contended (%d+)%%"), tonumber(figures[1]:match "[%d.]+"), 0.5)
    end)
  end
end)
