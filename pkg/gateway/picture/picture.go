// Package picture makes a new file from the pixels of one that a sandbox has sent.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	_ "image/gif" // registers the decoder, which reads only the first frame
	"image/jpeg"
	"image/png"

	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/turns"
	"forge/pkg/model"
)

const (
	// maxPixels bounds memory. The costliest format, a progressive JPEG in CMYK, takes 28 bytes for each.
	maxPixels = 16_000_000
	maxSide   = 16_384
	// maxScans bounds time. Each scan of a JPEG visits the whole picture, and can be a few bytes long.
	maxScans    = 64
	startOfScan = "\xff\xda"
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

// Reencode returns a JPEG for a JPEG, and a PNG for a PNG or a GIF.
func Reencode(ctx context.Context, file []byte) (Picture, error) {
	if err := checkCost(file); err != nil {
		return Picture{}, err
	}
	release, err := decoding.Take(ctx)
	if err != nil {
		return Picture{}, err
	}
	defer release()
	decoded, format, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return Picture{}, damaged(err)
	}
	if decoded.Bounds().Empty() {
		return Picture{}, damaged(errors.New("it has no pixels"))
	}
	// The copy leaves behind what cannot be seen: a palette's unused entries, and the colours of transparent pixels.
	size := decoded.Bounds().Size()
	pixels := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(pixels, pixels.Rect, decoded, decoded.Bounds().Min, draw.Src)
	var out cappedBuffer
	if format == "jpeg" {
		err = jpeg.Encode(&out, pixels, &jpeg.Options{Quality: 90})
	} else {
		format, err = "png", png.Encode(&out, pixels)
	}
	return Picture{Format: format, Size: size, Data: out}, err
}

// checkCost decodes only the header.
func checkCost(file []byte) error {
	header, format, err := image.DecodeConfig(bytes.NewReader(file))
	switch {
	case errors.Is(err, image.ErrFormat):
		return refuse("only a PNG, a JPEG or a GIF can be attached", "Take a screenshot of it as a PNG.")
	case err != nil:
		return damaged(err)
	case max(header.Width, header.Height) > maxSide || header.Width*header.Height > maxPixels:
		return refuse(fmt.Sprintf("the picture is %d by %d, and the limits are %d million pixels and %d on a side",
			header.Width, header.Height, maxPixels/1_000_000, maxSide), "Show a part of the page, or scale it down.")
	case format == "jpeg" && bytes.Count(file, []byte(startOfScan)) > maxScans:
		return refuse(fmt.Sprintf("a JPEG has at most %d scans", maxScans), "Save it as a PNG.")
	}
	return nil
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
