package main

import (
	"fmt"
	"html"
	"image/color"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"charm.land/cvt"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// Sizes in CSS pixels.
const cellWidth, cellHeight, margin = 8, 16, 12

const defaultForeground, defaultBackground = "#d8dee9", "#16181d"

// renderPNG renders the output of tmux capture-pane -e, cell by cell, to outputPath.
func renderPNG(capture, tempDir, outputPath string) error {
	terminal := cvt.NewEmulator(columnCount, rowCount)
	if _, err := terminal.WriteString(strings.ReplaceAll(capture, "\n", "\r\n")); err != nil {
		return err
	}
	var page strings.Builder
	fmt.Fprintf(&page, `<!doctype html><meta charset="utf-8"><style>body{margin:0;background:%s;font:13.3px/%dpx `+
		`"DejaVu Sans Mono",monospace}span{position:absolute;white-space:pre;height:%[2]dpx}</style>`, defaultBackground, cellHeight)
	for y := range rowCount {
		for x := range columnCount {
			if cell := terminal.CellAt(x, y); cell != nil && cell.Width > 0 {
				fmt.Fprintf(&page, `<span style="left:%dpx;top:%dpx;width:%dpx;%s">%s</span>`,
					margin+x*cellWidth, margin+y*cellHeight, cell.Width*cellWidth, formatCSS(cell.Style), html.EscapeString(cell.Content))
			}
		}
	}
	htmlPath := filepath.Join(tempDir, "screen.html")
	if err := os.WriteFile(htmlPath, []byte(page.String()), 0o600); err != nil {
		return err
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--hide-scrollbars", "--force-device-scale-factor=1.5", "--user-data-dir=" + filepath.Join(tempDir, "chromium"),
		fmt.Sprintf("--window-size=%d,%d", columnCount*cellWidth+2*margin, rowCount*cellHeight+2*margin), "--screenshot=" + outputPath,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it
	}
	if output, err := exec.Command("chromium", append(args, "file://"+htmlPath)...).CombinedOutput(); err != nil {
		return fmt.Errorf("chromium: %w\n%s", err, output)
	}
	return nil
}

func formatCSS(style uv.Style) string {
	textColor := formatColor(style.Fg, defaultForeground)
	fillColor := formatColor(style.Bg, defaultBackground)
	if style.Attrs&uv.AttrReverse != 0 {
		textColor, fillColor = fillColor, textColor
	}
	declarations := "color:" + textColor
	if fillColor != defaultBackground {
		declarations += ";background:" + fillColor
	}
	if style.Attrs&uv.AttrBold != 0 {
		declarations += ";font-weight:bold"
	}
	if style.Attrs&uv.AttrFaint != 0 {
		declarations += ";opacity:.6"
	}
	return declarations
}

// formatColor returns value as a CSS colour, or fallback for nil. The eight basic colours use a dark theme.
func formatColor(value color.Color, fallback string) string {
	switch value := value.(type) {
	case nil:
		return fallback
	case ansi.BasicColor:
		return [...]string{"#3b4252", "#f07178", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", defaultForeground}[value%8]
	}
	red, green, blue, _ := value.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", red>>8, green>>8, blue>>8)
}
