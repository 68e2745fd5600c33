// Package picture makes a new file from the pixels of one that a sandbox has sent.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif" // registers the decoder, which reads only the first frame
	"image/jpeg"
	"image/png"
	"runtime/debug"
	"slices"

	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/turns"
	"forge/pkg/model"
)

const (
	// These bound memory. A plain picture takes at most 8 bytes for each pixel, and a costly one 28.
	maxPixels       = 16_000_000
	maxCostlyPixels = 4_000_000
	maxSide         = 16_384
	// largePixels is the size past which a picture's memory goes back to the system at once.
	largePixels = 1_000_000
	// maxScans bounds time. Each scan of a JPEG visits the whole picture, and can be a few bytes long.
	maxScans      = 64
	maxPlainScans = 8
	startOfScan   = "\xff\xda"
	// progressiveFrame is that frame's marker, and the first byte of its length.
	progressiveFrame = "\xff\xc2\x00"
	// A PNG's header names itself at headerAt, and says at interlaceAt whether it is interlaced.
	headerAt, interlaceAt = 12, 28
)

// decoding is shared by all sessions, so that the supervisor holds the pixels of one picture at a time.
var decoding = turns.New(1)

// ErrTooLarge refuses a file of more than model.MaxPicture bytes.
var ErrTooLarge = refuse(fmt.Sprintf("a picture has at most %d MiB, before and after forge encodes it", model.MaxPicture>>20),
	"Show a part of the page, or save it as a JPEG.")

func refuse(reason, remedy string) error { return refusal.New("picture", reason, remedy) }

// Picture is a file that Go's encoders have written.
type Picture struct {
	// Format is png or jpeg.
	Format string
	Size   image.Point
	Data   []byte
}

// Reencode returns an upright JPEG for a JPEG, and a PNG for a PNG or a GIF.
func Reencode(ctx context.Context, file []byte) (Picture, error) {
	file, turn := stripJPEG(file)
	header, format, err := image.DecodeConfig(bytes.NewReader(file))
	if errors.Is(err, image.ErrFormat) {
		return Picture{}, refuse("only a PNG, a JPEG or a GIF can be attached", "Take a screenshot of it as a PNG.")
	}
	if err != nil {
		return Picture{}, damaged(err)
	}
	if err := checkCost(file, format, header); err != nil {
		return Picture{}, err
	}
	release, err := decoding.Take(ctx)
	if err != nil {
		return Picture{}, err
	}
	defer release()
	if header.Width*header.Height > largePixels {
		// Otherwise the next picture's pixels would come on top of these.
		defer debug.FreeOSMemory()
	}
	return reencode(file, turn)
}

func reencode(file []byte, turn orientation) (Picture, error) {
	decoded, format, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return Picture{}, damaged(err)
	}
	if decoded.Bounds().Empty() {
		return Picture{}, damaged(errors.New("it has no pixels"))
	}
	size := decoded.Bounds().Size()
	// The decoders give this type only to an opaque picture.
	pixels, isOpaque := decoded.(*image.RGBA)
	if !isOpaque {
		// The copy leaves behind what cannot be seen: a palette's unused entries, and the colours of transparent pixels.
		pixels = image.NewRGBA(image.Rectangle{Max: size})
		draw.Draw(pixels, pixels.Rect, decoded, decoded.Bounds().Min, draw.Src)
	}
	var out cappedBuffer
	shown := turn.upright(pixels)
	if format == "jpeg" {
		err = jpeg.Encode(&out, shown, &jpeg.Options{Quality: 90})
	} else {
		format, err = "png", png.Encode(&out, shown)
	}
	return Picture{Format: format, Size: shown.Bounds().Size(), Data: out}, err
}

func checkCost(file []byte, format string, header image.Config) error {
	switch pixels := header.Width * header.Height; {
	case max(header.Width, header.Height) > maxSide || pixels > maxPixels:
		return refuse(fmt.Sprintf("the picture is %d by %d, and the limits are %d million pixels and %d on a side",
			header.Width, header.Height, maxPixels/1_000_000, maxSide), "Show a part of the page, or scale it down.")
	case pixels > maxCostlyPixels && isCostly(file, format, header.ColorModel):
		return refuse(fmt.Sprintf("a progressive, interlaced, 16-bit or CMYK picture has at most %d million pixels", maxCostlyPixels/1_000_000),
			"Save it as a plain 8-bit PNG, or scale it down.")
	case format == "jpeg" && bytes.Count(file, []byte(startOfScan)) > maxScans:
		return refuse(fmt.Sprintf("a JPEG has at most %d scans", maxScans), "Save it as a PNG.")
	}
	return nil
}

// isCostly reports whether decoding takes several times the memory or the time that a screenshot of that size does.
func isCostly(file []byte, format string, colors color.Model) bool {
	switch format {
	case "jpeg":
		return colors == color.CMYKModel || bytes.Contains(file, []byte(progressiveFrame)) ||
			bytes.Count(file, []byte(startOfScan)) > maxPlainScans
	case "png":
		// The decoder also takes a header that comes later.
		mayBeInterlaced := !bytes.HasPrefix(file[headerAt:], []byte("IHDR")) || file[interlaceAt] != 0
		return mayBeInterlaced || slices.Contains([]color.Model{color.Gray16Model, color.RGBA64Model, color.NRGBA64Model}, colors)
	}
	return false
}

func damaged(err error) error {
	return refuse("the picture cannot be read: "+err.Error(), "Save it again as a PNG.")
}

// cappedBuffer fails once it would hold more than model.MaxPicture bytes.
type cappedBuffer []byte

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if len(*b)+len(data) > model.MaxPicture {
		return 0, ErrTooLarge
	}
	*b = append(*b, data...)
	return len(data), nil
}
