package picture

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/model"
)

const secret = "<script>hidden</script>"

func asPNG(pixels image.Image) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, pixels)
	return out.Bytes()
}

func asJPEG(pixels image.Image) []byte {
	var out bytes.Buffer
	_ = jpeg.Encode(&out, pixels, nil)
	return out.Bytes()
}

func chunk(kind string, content []byte) []byte {
	body := append([]byte(kind), content...)
	length := binary.BigEndian.AppendUint32(nil, uint32(len(content))) // #nosec G115 -- a few bytes
	return binary.BigEndian.AppendUint32(append(length, body...), crc32.ChecksumIEEE(body))
}

// claiming is the start of a PNG of any size.
func claiming(width, height uint32) []byte { return claimingKind(width, height, 8, 0) }

func claimingKind(width, height uint32, depth, interlace byte) []byte {
	size := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, width), height)
	return append([]byte("\x89PNG\r\n\x1a\n"), chunk("IHDR", append(size, depth, 6, 0, 0, interlace))...)
}

// claimingJPEG is the start of a JPEG that is 2000 pixels wide.
func claimingJPEG(frame, components byte, height uint16, scans int) []byte {
	file := binary.BigEndian.AppendUint16([]byte{0xff, 0xd8, 0xff, frame, 0, 8 + 3*components, 8}, height)
	file = append(binary.BigEndian.AppendUint16(file, 2000), components)
	for id := range components {
		file = append(file, id, 0x11, 0)
	}
	return append(file, strings.Repeat(startOfScan+"\x00\x02", scans)...)
}

func TestOnlyWhatCanBeSeenSurvives(t *testing.T) {
	const endOfHeader = 33
	palette := color.Palette{color.White}
	for entry := range slices.Chunk([]byte(secret+" "), 3) {
		palette = append(palette, color.RGBA{entry[0], entry[1], entry[2], 255})
	}
	white := image.NewPaletted(image.Rect(0, 0, 3, 2), palette)
	plainPNG, plainJPEG := asPNG(image.NewPaletted(white.Rect, palette[:1])), asJPEG(white)
	var animation bytes.Buffer
	second := image.NewPaletted(white.Rect, palette)
	second.Pix[0] = 1
	if err := gif.EncodeAll(&animation, &gif.GIF{Image: []*image.Paletted{white, second}, Delay: []int{0, 0}}); err != nil {
		t.Fatal(err)
	}
	transparent := image.NewNRGBA(white.Rect)
	copy(transparent.Pix, "abc")
	comment := append([]byte{0xff, 0xfe, 0, byte(len(secret) + 2)}, secret...)

	for name, pair := range map[string][2][]byte{
		"a text chunk":        {plainPNG, slices.Concat(plainPNG[:endOfHeader], chunk("tEXt", []byte("a\x00"+secret)), plainPNG[endOfHeader:])},
		"a PNG's tail":        {plainPNG, slices.Concat(plainPNG, []byte(secret))},
		"a palette":           {plainPNG, asPNG(white)},
		"a second frame":      {plainPNG, animation.Bytes()},
		"a transparent pixel": {asPNG(image.NewNRGBA(white.Rect)), asPNG(transparent)},
		"a JPEG's comment":    {plainJPEG, slices.Concat(plainJPEG[:2], comment, plainJPEG[2:], []byte(secret))},
	} {
		want, _ := Reencode(t.Context(), pair[0])
		got, err := Reencode(t.Context(), pair[1])
		if err != nil || !bytes.Equal(got.Data, want.Data) || got.Size != white.Rect.Max {
			t.Errorf("%s made a difference: %v", name, err)
		}
	}
}

func TestAPNGKeepsItsPixels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := image.NewGray(image.Rect(0, 0, rapid.IntRange(1, 9).Draw(t, "width"), rapid.IntRange(1, 9).Draw(t, "height")))
		sent.Pix = rapid.SliceOfN(rapid.Byte(), len(sent.Pix), len(sent.Pix)).Draw(t, "pixels")
		got, err := Reencode(context.Background(), asPNG(sent))
		if err != nil {
			t.Fatal(err)
		}
		stored, err := png.Decode(bytes.NewReader(got.Data))
		if err != nil || stored.Bounds() != sent.Rect {
			t.Fatal(err)
		}
		for i, want := range sent.Pix {
			if color.GrayModel.Convert(stored.At(i%sent.Stride, i/sent.Stride)) != (color.Gray{Y: want}) {
				t.Fatalf("pixel %d has changed", i)
			}
		}
	})
}

func TestWhatIsRefused(t *testing.T) {
	const baseline, progressive = 0xc0, 0xc2
	dot := image.NewGray(image.Rect(0, 0, 1, 1))
	interlaced := claimingKind(2000, 2001, 8, 1)
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "only a PNG"},
		{[]byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`), "only a PNG"},
		{asPNG(dot)[:45], "cannot be read"},
		{claiming(4000, 4000), "cannot be read"},
		{claiming(4000, 4001), "is 4000 by 4001"},
		{claiming(maxSide+1, 1), "on a side"},
		{claimingKind(2000, 2000, 16, 1), "cannot be read"},
		{claimingKind(2000, 2001, 16, 0), "at most 4 million"},
		{interlaced, "at most 4 million"},
		{slices.Concat(interlaced[:8], chunk("tEXt", make([]byte, 20)), interlaced[8:]), "at most 4 million"},
		{claimingJPEG(baseline, 3, 8000, maxPlainScans), "cannot be read"},
		{claimingJPEG(progressive, 4, 2000, maxScans), "cannot be read"},
		{claimingJPEG(progressive, 3, 2001, 1), "at most 4 million"},
		{claimingJPEG(baseline, 4, 2001, 1), "at most 4 million"},
		{claimingJPEG(baseline, 3, 2001, maxPlainScans+1), "at most 4 million"},
		{claimingJPEG(baseline, 3, 1, maxScans+1), "scans"},
	} {
		if _, err := Reencode(t.Context(), c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q gave %v, want %q", c.file, err, c.want)
		}
	}
}

func TestAPictureCannotGrowPastTheLimit(t *testing.T) {
	noise := image.NewRGBA64(image.Rect(0, 0, 64, 64))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	out := make(cappedBuffer, model.MaxPicture-1000)
	if err := png.Encode(&out, noise); !errors.Is(err, ErrTooLarge) || len(out) > model.MaxPicture {
		t.Errorf("%d bytes, and %v", len(out), err)
	}
}

func FuzzReencode(f *testing.F) {
	dot := image.NewGray(image.Rect(0, 0, 2, 2))
	f.Add(asPNG(dot))
	f.Add(asJPEG(dot))
	f.Add(withSegments(asJPEG(dot), exif(tiffOf(binary.BigEndian, 6))))
	f.Add([]byte("GIF89a\x01\x00\x01\x00\x80\x00\x00abcdef,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"))
	f.Fuzz(func(t *testing.T, file []byte) {
		got, err := Reencode(t.Context(), file)
		if err != nil {
			return
		}
		if stored, format, err := image.Decode(bytes.NewReader(got.Data)); err != nil || format != got.Format || stored.Bounds().Max != got.Size {
			t.Fatalf("stored a %s that gives %v", format, err)
		}
	})
}
