package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
)

const (
	startOfImage, endOfImage = "\xff\xd8", "\xff\xd9"
	// Of the markers that begin an application's data, the decoder needs only the first one and Adobe's.
	appFirst, appExif, appAdobe, appLast = 0xe0, 0xe1, 0xee, 0xef
	exifHeader                           = "Exif\x00\x00"
	orientationTag                       = 0x0112
)

// stripJPEG returns a JPEG without its metadata and what follows its end, and its EXIF orientation, or 0.
// A camera puts previews and whole videos there, whose bytes would count as scans. Any other file stays as it is.
// What the result costs to decode is judged from the result, so a mistake here lets nothing past the limits.
func stripJPEG(file []byte) (bare []byte, turn orientation) {
	rest, isJPEG := bytes.CutPrefix(file, []byte(startOfImage))
	if !isJPEG {
		return file, 0
	}
	bare = []byte(startOfImage)
	for len(rest) >= 4 && rest[0] == 0xff {
		marker, size := rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
		if marker == 0xff { // Padding.
			rest = rest[1:]
			continue
		}
		if bytes.HasPrefix(rest, []byte(startOfScan)) {
			if end := bytes.Index(rest, []byte(endOfImage)); end >= 0 {
				rest = rest[:end+len(endOfImage)]
			}
			break
		}
		if size < 4 || size > len(rest) {
			break
		}
		if tiff, isExif := bytes.CutPrefix(rest[4:size], []byte(exifHeader)); isExif && marker == appExif && turn == 0 {
			turn = readOrientation(tiff)
		}
		if marker <= appFirst || marker == appAdobe || marker > appLast {
			bare = append(bare, rest[:size]...)
		}
		rest = rest[size:]
	}
	return append(bare, rest...), turn
}

// orientation is EXIF's number, from 1 to 8, for how the stored pixels are turned and mirrored.
type orientation uint16

// readOrientation looks only in the first directory, which describes the picture itself. It returns 0 for damaged data.
func readOrientation(tiff []byte) orientation {
	const headerSize, entrySize = 8, 12
	if len(tiff) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := uint64(order.Uint32(tiff[4:]))
	if order.Uint16(tiff[2:]) != 42 || start+2 > uint64(len(tiff)) {
		return 0
	}
	count, entries := order.Uint16(tiff[start:]), tiff[start+2:]
	for ; count > 0 && len(entries) >= entrySize; count, entries = count-1, entries[entrySize:] {
		if value := order.Uint16(entries[8:]); order.Uint16(entries) == orientationTag && value <= 8 {
			return orientation(value)
		}
	}
	return 0
}

// upright shows pixels as a viewer that obeys the orientation does. A turned copy would take their memory again.
func (o orientation) upright(pixels *image.RGBA) image.Image {
	if o <= 1 {
		return pixels
	}
	return &turned{
		stored: pixels, swapped: o >= 5,
		fromRight: o == 2 || o == 3 || o == 7 || o == 8, fromBottom: o == 3 || o == 4 || o == 6 || o == 7,
	}
}

type turned struct {
	stored                         *image.RGBA
	swapped, fromRight, fromBottom bool
	// last is what At points to. The encoder reads it at once, and a value would be allocated for each pixel.
	last color.RGBA
}

func (t *turned) ColorModel() color.Model { return color.RGBAModel }

func (t *turned) Bounds() image.Rectangle {
	if t.swapped {
		return image.Rect(0, 0, t.stored.Rect.Dy(), t.stored.Rect.Dx())
	}
	return t.stored.Rect
}

func (t *turned) At(x, y int) color.Color {
	if t.swapped {
		x, y = y, x
	}
	if t.fromRight {
		x = t.stored.Rect.Dx() - 1 - x
	}
	if t.fromBottom {
		y = t.stored.Rect.Dy() - 1 - y
	}
	t.last = t.stored.RGBAAt(x, y)
	return &t.last
}
