package picture

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/color"
	"image/jpeg"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func segment(marker byte, content string) []byte {
	return append(binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(len(content)+2)), content...) // #nosec G115 -- a few bytes
}

func exif(tiff string) []byte { return segment(appExif, exifHeader+tiff) }

func withSegments(file []byte, segments ...[]byte) []byte {
	return slices.Concat(file[:2], slices.Concat(segments...), file[2:])
}

// tiffOf has a directory of a width and an orientation, and then a secret.
func tiffOf(order binary.AppendByteOrder, turn uint16) string {
	tiff := []byte("MM")
	if order == binary.LittleEndian {
		tiff = []byte("II")
	}
	tiff = order.AppendUint16(order.AppendUint32(order.AppendUint16(tiff, 42), 8), 2)
	for _, entry := range [][2]uint16{{0x0100, 3}, {0x0112, turn}} {
		tiff = order.AppendUint32(order.AppendUint16(order.AppendUint16(tiff, entry[0]), 3), 1)
		tiff = append(order.AppendUint16(tiff, entry[1]), 0, 0)
	}
	return string(tiff) + "\x00\x00\x00\x00" + secret
}

// A tile is a square of one grey, which a letter from a to f names.
const tile, shade = 16, 40

func tiled(rows string) []byte {
	letters := strings.Fields(rows)
	pixels := image.NewGray(image.Rect(0, 0, tile*len(letters[0]), tile*len(letters)))
	for i := range pixels.Pix {
		pixels.Pix[i] = (letters[i/pixels.Stride/tile][i%pixels.Stride/tile] - 'a') * shade
	}
	return asJPEG(pixels)
}

func TestAJPEGIsStoredUprightAndWithoutItsTag(t *testing.T) {
	want, _ := Reencode(t.Context(), tiled("abc def"))
	// What a camera stores of that scene, by where EXIF puts the first row and the first column.
	for turn, stored := range map[uint16]string{
		1: "abc def", 2: "cba fed", 3: "fed cba", 4: "def abc", 5: "ad be cf", 6: "cf be ad", 7: "fc eb da", 8: "da eb fc",
	} {
		for _, order := range []binary.AppendByteOrder{binary.BigEndian, binary.LittleEndian} {
			file := withSegments(tiled(stored), segment(appFirst, "JFIF\x00"), segment(appExif, "XMP"), []byte{0xff},
				exif(tiffOf(order, turn)), exif(tiffOf(order, 3)))
			got, err := Reencode(t.Context(), file)
			if err != nil || got.Size != image.Pt(3*tile, 2*tile) || !bytes.Equal(got.Data, want.Data) {
				t.Errorf("orientation %d in %v gives another picture, of %v: %v", turn, order, got.Size, err)
			}
		}
	}
}

func TestATurnedJPEGKeepsItsEdges(t *testing.T) {
	stored := image.NewGray(image.Rect(0, 0, 5, 3))
	stored.SetGray(0, 0, color.Gray{Y: 255})
	got, _ := Reencode(t.Context(), withSegments(asJPEG(stored), exif(tiffOf(binary.BigEndian, 6))))
	shown, err := jpeg.Decode(bytes.NewReader(got.Data))
	if err != nil || shown.Bounds() != image.Rect(0, 0, 3, 5) {
		t.Fatal(got.Size, err)
	}
	if red, _, _, _ := shown.At(2, 0).RGBA(); red < 0xc000 {
		t.Errorf("the top right corner is %v", shown.At(2, 0))
	}
}

func TestDamagedEXIFLeavesAPictureAsItIs(t *testing.T) {
	plain, good := tiled("abc def"), tiffOf(binary.BigEndian, 6)
	want, _ := Reencode(t.Context(), plain)
	damaged := []string{
		tiffOf(binary.BigEndian, 0), tiffOf(binary.BigEndian, 9), tiffOf(binary.BigEndian, 0xffff),
		"MM\x00\x2b" + good[4:], "II" + good[2:],
		good[:4] + "\xff\xff\xff\xff" + good[8:], good[:4] + "\x00\x00\x00\x00" + good[8:],
		good[:8] + "\x00\x01" + good[10:], good[:8] + "\xff\xff" + good[10:22],
		// The next directory is this one again.
		good[:8] + "\x00\x00\x00\x00\x00\x08",
	}
	for size := range strings.Index(good, secret) - 4 {
		damaged = append(damaged, good[:size])
	}
	for _, tiff := range damaged {
		if got, err := Reencode(t.Context(), withSegments(plain, exif(tiff))); err != nil || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("%q made a difference: %v", tiff, err)
		}
	}
	for _, size := range []string{"\x00\x00", "\x00\x01", "\xff\xff"} {
		if _, err := Reencode(t.Context(), withSegments(plain, []byte("\xff\xe1"+size+exifHeader+good))); err == nil {
			t.Errorf("a segment of the size %q was taken", size)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		tiff := []byte(good)
		for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(tiff)-1), 1, 4).Draw(t, "places") {
			tiff[at] = rapid.Byte().Draw(t, "byte")
		}
		got, err := Reencode(context.Background(), withSegments(plain, exif(string(tiff))))
		if err != nil || got.Size.X*got.Size.Y != 6*tile*tile || bytes.Contains(got.Data, []byte("Exif")) {
			t.Fatal(got.Size, err)
		}
	})
}

func TestAPhonesPhotoIsTakenAndTurningItTakesNoMemory(t *testing.T) {
	photo := asJPEG(image.NewGray(image.Rect(0, 0, 2000, 2001)))
	// A maker's notes and a motion photo's video have these bytes by chance.
	noise := strings.Repeat(startOfScan+progressiveFrame+endOfImage, maxScans+1)
	allocated := func(turn uint16) uint64 {
		var before, after runtime.MemStats
		file := append(withSegments(photo, exif(tiffOf(binary.BigEndian, turn)+noise)), noise...)
		runtime.ReadMemStats(&before)
		if _, err := Reencode(t.Context(), file); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if plain, turned := allocated(1), allocated(6); turned > plain+1<<20 {
		t.Errorf("it takes %d bytes, and %d unturned", turned, plain)
	}
}
