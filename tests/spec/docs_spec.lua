-- Every Lua example in the docs runs, and every command in a console block succeeds.
local support = require "support"

-- A copy of the tree's data to run in, with recordings of each kind that the examples read.
local function workplace(recording)
  local folder = support.scratch()
  support.must(("for d in tests docs; do ln -s %s/$d; done; cp %s perf.data"):format(support.root, recording), folder)
  return folder
end

-- The set of anchors that GitHub gives to a page's headings.
local function anchors(page)
  local found = {}
  for heading in ("\n" .. support.read(page)):gmatch "\n#+ ([^\n]*)" do
    found[heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")] = true
  end
  return found
end

local RECORDINGS = { "recordings/system-sched.data", "recordings/spin-mixed.data", "gil/01-spin4-py312/perf.data" }

for _, page in ipairs(support.lines(support.must("ls README.md docs/*.md").stdout)) do
  describe(page, function()
    local text, number = support.read(page), 0
    for language, block in text:gmatch "\n```(%a+)\n(.-)\n```" do
      number = number + 1
      if language == "lua" then
        it("has a script that runs, in block " .. number, function()
          local result
          for _, recording in ipairs(RECORDINGS) do
            result = support.sh({ support.perfscript, "-s", support.write(support.scratch() .. "/example.lua", block) },
              workplace(support.data(recording)))
            if result.status == 0 and not result.stderr:find "no event matches" then break end
          end
          assert.equal(0, result.status, result.stderr)
        end)
      elseif language == "console" then
        it("has commands that run, in block " .. number, function()
          local folder = workplace(support.data(RECORDINGS[1]))
          for command in ("\n" .. block:gsub("\\\n", "")):gmatch "\n%$ ([^\n]*)" do
            local result = support.sh(("PATH=%s:$PATH; %s"):format(support.build,
              command:gsub("^%./bootstrap run", "perfscript"):gsub("^build/", "")), folder)
            assert.equal(0, result.status, command .. "\n" .. result.stderr)
          end
        end)
      end
    end

    it("links only to what exists", function()
      for target in text:gmatch "%]%(([^#:)]+)[#)]" do
        assert.is_true(support.exists((page:match "^.*/" or "") .. target), target)
      end
    end)

    it("links only to headings that exist", function()
      for target, anchor in text:gmatch "%]%(([^#:)]*)#([^)]*)%)" do
        local path = target == "" and page or (page:match "^.*/" or "") .. target
        assert.is_true(anchors(path)[anchor], target .. "#" .. anchor)
      end
    end)
  end)
end
