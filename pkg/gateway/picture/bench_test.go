package picture

import (
	"encoding/binary"
	"image"
	"testing"
)

func BenchmarkReencodeATurnedPhoto(b *testing.B) {
	photo := image.NewYCbCr(image.Rect(0, 0, 4032, 3024), image.YCbCrSubsampleRatio420)
	file := withSegments(asJPEG(photo), exif(tiffOf(binary.BigEndian, 6)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Reencode(b.Context(), file); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkReencode(b *testing.B) {
	for name, size := range map[string]image.Point{"1280x720": {1280, 720}, "4000x4000": {4000, 4000}} {
		stripes := image.NewRGBA(image.Rectangle{Max: size})
		for i := range stripes.Pix {
			stripes.Pix[i] = byte(i/400) | byte(i%4/3*255)
		}
		file := asPNG(stripes)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Reencode(b.Context(), file); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
