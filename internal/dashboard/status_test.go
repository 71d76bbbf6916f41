package dashboard

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"teams/backends"
	"teams/internal/sanitize"
	"teams/team"
)

func newSampleView() *team.View {
	usage := team.Usage{Input: 12345, Output: 678, CacheRead: 2_000_000, CacheWrite: 90_000}
	return &team.View{
		Name: "api", Mode: backends.Tmux, Lead: "boss", Live: true, StartedAt: time.Now(), Goal: "Add \x1b[31mrate limiting",
		Tokens: usage, MaxTokens: 5_000_000, UnreadCount: 2,
		Tasks: team.TaskCounts{Total: 3, Completed: 1, InProgress: 1, Pending: 1},
		Members: []team.MemberView{
			{Name: "boss", State: team.Waiting, Pane: "%1", Detail: "it shows a trust dialog"},
			{Name: "backend", State: team.Working, Pane: "%2", Task: "2", Subject: strings.Repeat("長い ", 30) + "END", Tokens: usage},
		},
		Approvals: []team.ApprovalRequest{{ID: "4", Member: "backend", Tool: "Bash", Text: "echo " + strings.Repeat("a", 200) + "\nrm\rls"}},
	}
}

func renderStatus(t *testing.T, view *team.View, color bool, width int) string {
	var output strings.Builder
	if err := WriteStatus(&output, view, color, width); err != nil {
		t.Fatal(err)
	}
	return output.String()
}

func TestPipedStatusIsUnstyledAndUntruncated(t *testing.T) {
	status := renderStatus(t, newSampleView(), false, 0)
	for _, expected := range []string{
		"api · tmux", `Goal: Add \x1b[31mrate`, "長い END  %2    12345  678  2000000    90000\n",
		"boss: waiting; look at pane %1\n│ it shows a trust dialog",
		"1 of 3 completed, 1 in progress, 1 pending", "2,103,023 of 5,000,000 tokens (42%)", strings.Repeat("a", 200) + "\n│ rm\\x0dls\n",
		"`teams approve 4` or `teams deny 4`", "2 unread messages; see `teams inbox`",
	} {
		if !strings.Contains(status, expected) {
			t.Errorf("expected %q in\n%s", expected, status)
		}
	}
	if strings.ContainsAny(status, "\x1b…$") || strings.Contains(status, " \n") {
		t.Errorf("unexpected escape sequence, ellipsis, cost or trailing space in\n%s", status)
	}
}

func TestStatusFitsTerminalWidth(t *testing.T) {
	view := newSampleView()
	view.Members[1].Tokens.CostUSD = 1.5
	status := renderStatus(t, view, true, 80)
	for line := range strings.Lines(status) {
		if ansi.StringWidth(line) > 80 {
			t.Errorf("wider than 80 cells: %q", line)
		}
	}
	if !strings.Contains(status, "$1.50") || !strings.Contains(status, "12.3k") || strings.Count(status, "a") < 200 {
		t.Errorf("got\n%s", status)
	}
}

func TestWrappingIsLossless(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fragments := []string{"a", "word", " ", "   ", "\n", "長", "👨‍👩‍👧", "\u200d👩", "\u0301", "\x1b[2J", "\r", "\xff", "-"}
	for range 500 {
		width := 6 + random.IntN(30)
		text := ""
		for range random.IntN(80) {
			text += fragments[random.IntN(len(fragments))]
		}
		unwrapped := ""
		for _, row := range renderQuotedBlock(text, width) {
			if ansi.StringWidth(row) > width {
				t.Fatalf("%q is wider than %d", row, width)
			}
			if content, startsLine := strings.CutPrefix(row, styleFaint.render(lineStartGutter)); startsLine {
				unwrapped += "\n" + content
			} else {
				unwrapped += strings.TrimPrefix(row, styleFaint.render(continuationGutter))
			}
		}
		if expected := strings.TrimSuffix(sanitize.Text(text), "\n"); strings.TrimPrefix(unwrapped, "\n") != expected {
			t.Fatalf("got %q, expected %q", unwrapped, expected)
		}
	}
}
