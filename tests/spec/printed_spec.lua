-- What a script prints never spoils a report that other programs read.
local json = require "dkjson"
local support = require "support"

local RECORDING = support.data "recordings/spin-pipe.data"
local COUNTS = 'local n = perf.count "samples" perf.on("sample", function() n:add() end) '
local PRINTS = 'print "first" perf.on("end", function() io.write "last\\n" end) '

local function run(code, ...)
  return support.run("-s", support.script(code), RECORDING, ...)
end

describe("what a script prints", function()
  it("stands before a report in text", function()
    assert.matches("^first\nlast\n.*count", run(PRINTS .. COUNTS).stdout)
  end)

  for _, format in ipairs { "json", "csv", "html" } do
    it("goes to stderr beside a report in " .. format, function()
      local result = run(PRINTS .. COUNTS, "--format", format)
      assert.same({ run(COUNTS, "--format", format).stdout, "first\nlast\n" }, { result.stdout, result.stderr })
    end)
  end

  it("does so from its modules too, and when it fails", function()
    local result = run(COUNTS .. 'perf.on("end", load "print(7)")', "--format", "json")
    assert.same({ "{", "7\n" }, { result.stdout:sub(1, 1), result.stderr })
    result = run('print "so far" perf.on("sample", function() perf.fail "no more" end)', "--format", "json")
    assert.matches("^so far\n.*no more", result.stderr)
  end)

  it("stays out of a JSON file if it is text and there is no report", function()
    local path = support.scratch() .. "/out.json"
    assert.matches("^first\nlast\n.*only prints text", run(PRINTS, "-o", path).stderr)
    assert.equal(1, json.decode(support.read(path)).format_version)
  end)

  it("is shown as text in a page if there is no report", function()
    assert.matches('<h1>.*<pre class="printed">&lt;img src=x&gt; 3\nlast\n</pre>',
      run('print "<img src=x> 3" print "last"', "--format", "html").stdout)
  end)

  it("is the result if it is a document of its own", function()
    for format, document in pairs { json = "[1]", csv = "a,b", html = "<p>Mine</p>" } do
      local path, code = support.scratch() .. "/out." .. format, ("print %q io.output():close()"):format(document)
      assert.equal(0, run(code, "-o", path).status)
      assert.equal(document .. "\n", support.read(path))
      assert.equal(document .. "\n", run(code, "--format", format).stdout)
    end
  end)
end)
