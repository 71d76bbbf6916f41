package report

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"teams/internal/identity"
	"teams/internal/service"
	"teams/internal/testenv"
	"teams/team"
)

// markupText contains Markdown and HTML syntax, which a report must escape.
const markupText = "`EVIL` </style></title><script>EVIL</script> \"><img src=EVIL> | EVIL |\n````\n" +
	"# EVIL @EVIL [EVIL](//example.invalid) ![EVIL](x)\r~~~ \x1b[31m %d \\`"

const teammateName = "_backend_"

func createTeam(t *testing.T, goal string, tasks []team.TaskSpec) (*testenv.Env, *service.Creation) {
	env := testenv.New(t)
	env.ApplyToProcess()
	spec := &team.Spec{Name: "api", Roster: team.Roster{Project: env.Project, Goal: goal, Lead: "boss"}, Tasks: tasks}
	for _, name := range []string{"boss", teammateName} {
		env.RequireNoError(spec.Roster.AddMember(team.Member{Name: name, Agent: team.Command}))
	}
	creation, err := service.CreateTeam(t.Context(), identity.User(), spec)
	env.RequireNoError(err)
	t.Cleanup(creation.Lease.Release)
	return env, creation
}

func completeTask(t *testing.T, svc *service.Service, taskID, result string) {
	teammate := identity.Member(teammateName)
	if _, err := svc.ClaimTask(t.Context(), teammate, taskID); err != nil {
		t.Fatal(err)
	}
	if _, err := svc.UpdateTask(t.Context(), teammate, taskID, team.TaskPatch{Status: "completed", Result: &result}); err != nil {
		t.Fatal(err)
	}
}

// buildSampleReport reports on an ended team in which every free-text field is text.
func buildSampleReport(t *testing.T, text string) *Report {
	ctx := t.Context()
	env, creation := createTeam(t, text, []team.TaskSpec{
		{Subject: text}, {Subject: "Document it", After: []string{"1"}}, {Subject: "Ship it", After: []string{"1", "2"}},
	})
	svc := creation.Service
	status := team.Status{Generation: 1, State: team.Working, FinalMessage: text, Usage: team.Usage{Input: 1200, CacheRead: 5}}
	env.RequireNoError(svc.Store().Statuses().Write("boss", team.Status{}, status))
	completeTask(t, svc, "1", text)
	_, err := svc.SendMessage(ctx, identity.Member(teammateName), "boss", text)
	env.RequireNoError(err)
	env.RequireNoError(svc.EndRun(ctx, identity.User(), team.Outcome{Reason: text}))
	creation.Lease.Release()
	_, err = svc.CloseIfDead(ctx, identity.System(), func(*team.Roster) {})
	env.RequireNoError(err)
	report, err := Build(ctx, svc, identity.User())
	env.RequireNoError(err)
	return report
}

type writeFunc = func(context.Context, io.Writer) error

func captureOutput(t *testing.T, write writeFunc) string {
	var output strings.Builder
	if err := write(t.Context(), &output); err != nil {
		t.Fatal(err)
	}
	return output.String()
}

func TestReportDescribesTeamActivity(t *testing.T) {
	report := buildSampleReport(t, "Words")
	output := captureOutput(t, report.WriteMarkdown) + captureOutput(t, report.WriteJSON)
	for _, expected := range []string{
		"**Ended**: `Words`", "1 of 3 tasks completed · 2 members", "## The lead's final message\n\n```text\nWords\n```",
		"✓ #1 Words (_backend_, ", "└ ○ #2 Document it (ready, after #1)\n  └ ◌ #3 Ship it (blocked, after #1 #2)",
		"## Results\n\n### Task 1: `Words`", "| `boss` | 1,200 | 0 | 5 | 0 | 0% |\n", "█",
		`"lastText":"Words"`, `"result":"Words"`, `"completed":1,"messages":1`, `"timeline":[{"state":`, "}\n",
	} {
		if !strings.Contains(output, expected) {
			t.Errorf("expected %q in\n%s", expected, output)
		}
	}
	if strings.Contains(output, "cost") {
		t.Error("the report has a cost, but none was reported")
	}
}

// removeCode returns the text outside fenced blocks and code spans, by CommonMark's rules.
func removeCode(markdown string) string {
	tokenPattern := regexp.MustCompile("`+|[^`]+")
	var prose, openFence string
	for line := range strings.Lines(markdown) {
		switch {
		case openFence != "":
			if strings.HasPrefix(strings.TrimSpace(line), openFence) {
				openFence = ""
			}
		case strings.HasPrefix(line, "```"):
			openFence = tokenPattern.FindString(line)
		default:
			for tokens := tokenPattern.FindAllString(line, -1); len(tokens) > 0; tokens = tokens[1:] {
				if end := slices.Index(tokens[1:], tokens[0]); tokens[0][0] == '`' && end >= 0 {
					tokens = tokens[end+1:]
				} else {
					prose += tokens[0]
				}
			}
		}
	}
	return prose
}

func TestMarkdownEscapesUntrustedText(t *testing.T) {
	markdown := captureOutput(t, buildSampleReport(t, markupText).WriteMarkdown)
	prose := removeCode(markdown)
	if strings.Contains(prose, "EVIL") || strings.Contains(prose, teammateName) || !strings.Contains(prose, "## Tokens") ||
		strings.ContainsAny(markdown, "\r\x1b") || !strings.Contains(markdown, "@EVIL [EVIL]") {
		t.Errorf("got\n%s", markdown)
	}
}

// parseHTML returns the names of the elements and attributes, and all text and attribute values.
func parseHTML(t *testing.T, page string) (names []string, text string) {
	decoder := xml.NewDecoder(strings.NewReader(page))
	decoder.Strict = false
	decoder.AutoClose = xml.HTMLAutoClose
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return names, text
		}
		if err != nil {
			t.Fatal(err)
		}
		if data, ok := token.(xml.CharData); ok {
			text += string(data)
		} else if element, ok := token.(xml.StartElement); ok && element.Name.Local != "i" { // the number of spans varies
			names = append(names, element.Name.Local)
			for _, attribute := range element.Attr {
				names = append(names, attribute.Name.Local)
				text += attribute.Value
			}
		}
	}
}

func TestHTMLEscapesUntrustedText(t *testing.T) {
	expectedNames, _ := parseHTML(t, captureOutput(t, buildSampleReport(t, "Words").WriteHTML))
	page := captureOutput(t, buildSampleReport(t, markupText).WriteHTML)
	names, text := parseHTML(t, page)
	if !slices.Equal(names, expectedNames) || !slices.Contains(names, "path") || strings.Count(text, "<script>EVIL</script>") < 5 {
		t.Errorf("names %v\nexpected %v\ntext %s", names, expectedNames, text)
	}
	// ZgotmplZ is what html/template substitutes for a value that it rejects.
	for _, unexpected := range []string{"%!", "ZgotmplZ", "\x1b"} {
		if strings.Contains(page, unexpected) {
			t.Errorf("unexpected %q in\n%s", unexpected, page)
		}
	}
	for _, name := range []string{"script", "src", "href"} {
		if slices.Contains(names, name) {
			t.Errorf("the page has a %s", name)
		}
	}
}

// heapSampler is a writer that counts its bytes, and measures the live heap after each megabyte.
type heapSampler struct {
	byteCount     int
	peakHeapBytes uint64
}

func (s *heapSampler) Write(data []byte) (int, error) {
	if (s.byteCount+len(data))>>20 > s.byteCount>>20 {
		s.peakHeapBytes = max(s.peakHeapBytes, measureLiveHeap())
	}
	s.byteCount += len(data)
	return len(data), nil
}

func measureLiveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestLargeResultsAreStreamed(t *testing.T) {
	const taskCount, resultBytes = 80, 255_000
	specs := slices.Repeat([]team.TaskSpec{{Subject: "Part"}}, taskCount)
	summary := team.TaskSpec{Subject: "Summary"}
	for index := range taskCount - 1 {
		summary.After = append(summary.After, fmt.Sprint(index+1))
	}
	specs[taskCount-1] = summary
	env, creation := createTeam(t, "Goal", specs)
	for index := range taskCount {
		completeTask(t, creation.Service, fmt.Sprint(index+1), strings.Repeat("x", resultBytes))
	}

	maxHeapBytes := measureLiveHeap() + 2*maxCachedResultBytes
	report, err := Build(t.Context(), creation.Service, identity.User())
	env.RequireNoError(err)
	for format, write := range map[string]writeFunc{"Markdown": report.WriteMarkdown, "HTML": report.WriteHTML, "JSON": report.WriteJSON} {
		var sampler heapSampler
		env.RequireNoError(write(t.Context(), &sampler))
		if sampler.byteCount < taskCount*resultBytes || sampler.peakHeapBytes > maxHeapBytes {
			t.Errorf("%s: wrote %d bytes with a heap of %d, expected at least %d with at most %d",
				format, sampler.byteCount, sampler.peakHeapBytes, taskCount*resultBytes, maxHeapBytes)
		}
		canceled, cancel := context.WithCancel(t.Context())
		cancel()
		if err := write(canceled, io.Discard); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v with a canceled context", format, err)
		}
	}
}
