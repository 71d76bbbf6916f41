package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"teams/backends/inprocess/emulator"
	"teams/team"
)

const (
	echoMode  = "echo"
	floodMode = "flood"

	// readyTitle starts a generator's window title once its scrollback is full.
	readyTitle = "READY"
	// floodStoppedTitle is its window title after a key has stopped the flood.
	floodStoppedTitle = "stopped"
)

func formatTitleSequence(title string) string { return "\x1b]0;" + title + "\a" }

// runOutputGenerator fills the scrollback with long coloured lines. In floodMode it then
// prints continuously until it reads a key. Finally it echoes each key.
func runOutputGenerator(mode string) error {
	if _, err := term.MakeRaw(int(os.Stdin.Fd())); err != nil {
		return err
	}
	const linesPerChunk = 100
	member := os.Getenv(team.MemberVar)
	var chunk string
	for index := range linesPerChunk {
		chunk += fmt.Sprintf("\x1b[3%dm%s %d\x1b[m │ %s\r\n", 1+index%6, member, index, strings.Repeat("some text ", terminalWidth/10-3))
	}
	for range emulator.HistoryRows/linesPerChunk + 1 {
		fmt.Print(chunk)
	}
	fmt.Print(formatTitleSequence(readyTitle + " " + member))
	keys := make(chan string)
	go readKeys(keys)
	for isFlooding := mode == floodMode; isFlooding; {
		select {
		case <-keys:
			isFlooding = false
			fmt.Print(formatTitleSequence(floodStoppedTitle))
		default:
			fmt.Print(chunk)
		}
	}
	for key := range keys {
		fmt.Print("\r", key)
	}
	return nil
}

// readKeys sends each read from stdin to keys, and closes keys when the terminal is closed.
func readKeys(keys chan<- string) {
	defer close(keys)
	buffer := make([]byte, 16)
	for {
		byteCount, err := os.Stdin.Read(buffer)
		if err != nil {
			return
		}
		keys <- string(buffer[:byteCount])
	}
}
