package emulator

import (
	"strconv"

	"github.com/charmbracelet/x/ansi"
)

// Color preserves the encoding in which a program specified a color, so that the host
// terminal renders it unchanged. Zero is the default color.
type Color uint32

const (
	colorKindBasic Color = (iota + 1) << 24
	colorKindIndexed
	colorKindRGB
	colorKindMask Color = 0xff << 24
)

// BasicColor returns one of the terminal theme's 16 colors.
func BasicColor(index int) Color { return colorKindBasic | Color(index&0xf) }

// IndexedColor returns a color of the 256-color palette.
func IndexedColor(index int) Color { return colorKindIndexed | Color(index&0xff) }

// Attrs is a bit set of text attributes, in which bit n represents SGR n.
type Attrs uint16

// The attributes.
const (
	Bold Attrs = 2 << iota
	Faint
	italic
	overline // SGR 53; bit 4 is free because Style.underline stores SGR 4
	blink
	rapidBlink
	Reverse
	conceal
	strikethrough
)

// Style is the appearance of a cell.
type Style struct {
	Foreground     Color
	background     Color
	underlineColor Color
	Attrs          Attrs
	underline      uint8          // as in SGR 4:n
	link           internedString // as in OSC 8: "params;URL"
}

// applySGR applies the params of an SGR sequence.
func (s *Style) applySGR(params ansi.Params) {
	if len(params) == 0 {
		*s = Style{link: s.link}
	}
	for len(params) > 0 {
		end := 1
		for end < len(params) && params[end-1].HasMore() {
			end++
		}
		code := params[0].Param(0)
		subparams := params[1:end]
		params = params[end:]
		switch {
		case code == 0:
			*s = Style{link: s.link}
		case code == 4:
			s.underline = uint8(min(getParam(subparams, 0, 1), 5))
		case code < 10:
			s.Attrs |= 1 << code
		case code == 21:
			s.underline = 2
		case code == 22:
			s.Attrs &^= Bold | Faint
		case code == 24:
			s.underline = 0
		case code == 25:
			s.Attrs &^= blink | rapidBlink
		case code >= 23 && code <= 29:
			s.Attrs &^= 1 << (code - 20)
		case code == 53:
			s.Attrs |= overline
		case code == 55:
			s.Attrs &^= overline
		case code >= 90 && code <= 97, code >= 100 && code <= 107:
			*s.selectColorField(code - 60) = BasicColor(8 + code%10)
		case code >= 30 && code <= 47 && code%10 < 8:
			*s.selectColorField(code) = BasicColor(code % 10)
		case code == 39, code == 49, code == 59:
			*s.selectColorField(code) = 0
		case code != 38 && code != 48 && code != 58:
		case len(subparams) > 4: // 38:2:COLORSPACE:R:G:B
			*s.selectColorField(code), _ = parseColor(ansi.Params{subparams[0], subparams[2], subparams[3], subparams[4]})
		case len(subparams) > 0:
			*s.selectColorField(code), _ = parseColor(subparams)
		default:
			*s.selectColorField(code), params = parseColor(params)
		}
	}
}

// selectColorField returns the field that an SGR code from 30 to 59 sets.
func (s *Style) selectColorField(code int) *Color {
	return [...]*Color{&s.Foreground, &s.background, &s.underlineColor}[code/10-3]
}

// parseColor parses the params that follow SGR 38, 48 or 58.
func parseColor(params ansi.Params) (color Color, remaining ansi.Params) {
	kind := getParam(params, 0, 0)
	switch {
	case kind == 5 && len(params) >= 2:
		return IndexedColor(getParam(params, 1, 0)), params[2:]
	case kind == 2 && len(params) >= 4:
		red, green, blue := getParam(params, 1, 0)&0xff, getParam(params, 2, 0)&0xff, getParam(params, 3, 0)&0xff
		return colorKindRGB | Color(red<<16|green<<8|blue), params[4:]
	}
	return 0, nil
}

// AppendTransition appends the sequences that change a terminal's style from previous to s.
func (s Style) AppendTransition(buffer []byte, previous Style) []byte {
	if s.link != previous.link {
		buffer = append(buffer, "\x1b]8;"...)
		buffer = append(buffer, s.link.String()...)
		if s.link.isEmpty() {
			buffer = append(buffer, ';')
		}
		buffer = append(buffer, "\x1b\\"...)
		previous.link = s.link
	}
	if s == previous {
		return buffer
	}
	buffer = append(buffer, "\x1b[0"...)
	for code := 1; code < 10; code++ {
		attribute := s.Attrs & (1 << code)
		if attribute == overline {
			buffer = appendParams(buffer, 53)
		} else if attribute != 0 {
			buffer = appendParams(buffer, code)
		}
	}
	if s.underline > 0 {
		buffer = appendParams(buffer, 4)
	}
	if s.underline > 1 {
		buffer = append(buffer, ':', '0'+s.underline)
	}
	buffer = s.Foreground.appendSGR(buffer, 30)
	buffer = s.background.appendSGR(buffer, 40)
	buffer = s.underlineColor.appendSGR(buffer, 50)
	return append(buffer, 'm')
}

// appendSGR appends the parameters that select c. baseCode is 30, 40 or 50.
func (c Color) appendSGR(buffer []byte, baseCode int) []byte {
	value := int(c &^ colorKindMask)
	switch c & colorKindMask {
	case colorKindBasic:
		return appendParams(buffer, baseCode+value/8*60+value%8)
	case colorKindIndexed:
		return appendParams(buffer, baseCode+8, 5, value)
	case colorKindRGB:
		return appendParams(buffer, baseCode+8, 2, value>>16, value>>8&0xff, value&0xff)
	default:
		return buffer
	}
}

func appendParams(buffer []byte, params ...int) []byte {
	for _, param := range params {
		buffer = strconv.AppendInt(append(buffer, ';'), int64(param), 10)
	}
	return buffer
}
