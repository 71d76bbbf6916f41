package dashboard

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"teams/internal/errkind"
	"teams/internal/numfmt"
	"teams/team"
)

const noTeamsText = "No team is running. `teams up` starts one."

// WriteAllTeams writes the text of `teams status --all`. color and width are as for WriteStatus.
func WriteAllTeams(output io.Writer, views []*team.View, color bool, width int) error {
	var blocks []string
	for _, view := range views {
		blocks = append(blocks, strings.Join(renderTeamBlock(view, width), "\n"))
	}
	if len(views) == 0 {
		blocks = []string{noTeamsText}
	}
	text := strings.Join(blocks, "\n\n") + "\n"
	if !color {
		text = ansi.Strip(text)
	}
	_, err := io.WriteString(output, text)
	return err
}

// renderTeamBlock returns a team's headline, progress, approval requests and members.
func renderTeamBlock(view *team.View, width int) []string {
	lines := []string{
		joinFields(renderHeadline(view), sanitizeLine(view.Project)),
		joinFields("Tasks: "+includeIf(width > 0, renderProgressBar(view.Tasks, 16))+formatTaskCounts(view.Tasks),
			formatTokenBudget(view, numfmt.FormatCompact)),
	}
	for _, request := range view.Approvals {
		lines = append(lines, renderApprovalTitle(request))
	}
	header, memberLines := renderMemberTable(view, memberTableOptions{showActivity: true, showDetail: true}, width)
	lines = append(append(lines, header), memberLines...)
	for index, line := range lines {
		if width > 0 {
			lines[index] = truncateLine(line, width)
		}
	}
	return lines
}

// RunAllTeams displays each value of updates until the user quits or ctx is done. It returns
// the team that the user selected, or "". options.Size is not supported.
func RunAllTeams(ctx context.Context, updates <-chan []*team.View, options Options) (selectedTeam string, err error) {
	if !isTerminal(options.In) || !isTerminal(options.Out) {
		return "", errkind.Unavailable.Errorf("the dashboard needs a terminal on stdin and stdout")
	}
	overview := &allTeamsModel{updates: updates}
	_, err = tea.NewProgram(overview,
		tea.WithContext(ctx), tea.WithColorProfile(selectColorProfile()), tea.WithInput(options.In), tea.WithOutput(options.Out)).Run()
	if err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("cannot run the dashboard: %w", err)
	}
	return overview.openedTeam, nil
}

// allTeamsModel is a table of the teams, above the details of the selected one.
type allTeamsModel struct {
	updates       <-chan []*team.View
	views         []*team.View
	selectedTeam  string
	openedTeam    string
	width, height int
	isTickPending bool
}

// Init implements tea.Model.
func (m *allTeamsModel) Init() tea.Cmd { return m.waitForViews }

func (m *allTeamsModel) waitForViews() tea.Msg {
	views, isOpen := <-m.updates
	if !isOpen {
		return tea.Quit()
	}
	return views
}

func (m *allTeamsModel) getSelectedIndex() int {
	return max(0, slices.IndexFunc(m.views, func(view *team.View) bool { return view.Name == m.selectedTeam }))
}

// Update implements tea.Model.
func (m *allTeamsModel) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case []*team.View:
		m.views = message
		return m, tea.Batch(m.waitForViews, m.scheduleElapsedTick())
	case elapsedTickMsg:
		m.isTickPending = false
		return m, m.scheduleElapsedTick()
	case tea.WindowSizeMsg:
		m.width, m.height = message.Width, message.Height
	case tea.KeyPressMsg:
		return m, m.handleKey(message.String())
	}
	return m, nil
}

func (m *allTeamsModel) scheduleElapsedTick() tea.Cmd {
	if m.isTickPending || !slices.ContainsFunc(m.views, hasActivity) {
		return nil
	}
	m.isTickPending = true
	return tea.Tick(time.Second, func(time.Time) tea.Msg { return elapsedTickMsg{} })
}

func (m *allTeamsModel) handleKey(key string) tea.Cmd {
	index := m.getSelectedIndex()
	switch {
	case key == "q" || key == "esc" || key == "ctrl+c":
		return tea.Quit
	case len(m.views) == 0:
	case key == "up" || key == "k":
		m.selectedTeam = m.views[max(index-1, 0)].Name
	case key == "down" || key == "j":
		m.selectedTeam = m.views[min(index+1, len(m.views)-1)].Name
	case key == "enter":
		m.openedTeam = m.views[index].Name
		return tea.Quit
	}
	return nil
}

// View implements tea.Model.
func (m *allTeamsModel) View() tea.View {
	body := make([]string, max(m.height-1, 0))
	copy(body, m.renderBody())
	lines := slices.Concat(body, []string{styleFaint.render("↑↓ select  enter open the team's dashboard  q quit")})
	for index, line := range lines {
		lines[index] = truncateLine(line, m.width)
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}

func (m *allTeamsModel) renderBody() []string {
	if len(m.views) == 0 {
		return []string{noTeamsText}
	}
	selectedIndex := m.getSelectedIndex()
	var rows [][]string
	for index, view := range m.views {
		rows = append(rows, renderTeamCells(view, index == selectedIndex))
	}
	header, teamLines := renderTable([]column{
		{header: "  TEAM", minWidth: 12}, {header: "MEMBERS", minWidth: 12},
		{header: "APPROVALS"},
		{header: "TASKS"}, {header: "PROJECT", minWidth: 8},
	}, rows, m.width)
	visibleCount := min(len(teamLines), max(m.height/2, 1))
	offset := max(0, selectedIndex+1-visibleCount)
	lines := append([]string{header}, teamLines[offset:offset+visibleCount]...)
	for _, view := range m.views[selectedIndex:] {
		lines = append(append(lines, ""), renderTeamBlock(view, m.width)...)
	}
	return lines
}

func renderTeamCells(view *team.View, isSelected bool) []string {
	var memberCounts []string
	for _, state := range []team.State{team.Failed, team.Waiting, team.Retrying, team.Paused, team.Working, team.Starting, team.Idle} {
		if count := view.CountMembers(state); count > 0 {
			memberCounts = append(memberCounts, strconv.Itoa(count)+" "+renderState(state))
		}
	}
	tasks := fmt.Sprintf("%d/%d", view.Tasks.Completed, view.Tasks.Total)
	if view.Tasks.Failed > 0 {
		tasks += styleError.render(fmt.Sprintf(" (%d failed)", view.Tasks.Failed))
	}
	return []string{
		renderSelectionMarker(isSelected) + view.Name, strings.Join(memberCounts, ", "),
		includeIf(len(view.Approvals) > 0, styleAlert.render(strconv.Itoa(len(view.Approvals)))), tasks, sanitizeLine(view.Project),
	}
}
