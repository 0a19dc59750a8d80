package firestore

import (
	"sort"
	"unicode/utf8"

	"github.com/junban-run/junban/orchestrator/internal/store"
)

// justAfter is an inclusive lower bound for the keys after this one, which need not be valid.
func justAfter(key store.Key) string { return ceiling(joined(key) + "\x00") }

// ceiling turns any bytes into a bound that Firestore takes, short and UTF-8, with the same keys below it.
func ceiling(bound string) string {
	bound = bound[:min(len(bound), store.MaxKeySize+len(separator)+1)]
	if utf8.ValidString(bound) {
		return bound
	}
	end := 0
	for {
		r, size := utf8.DecodeRuneInString(bound[end:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		end += size
	}
	// Replace the rest with the least character that sorts after it. If there is none, give up one more character.
	for {
		next := sort.Search(characterCount, func(n int) bool { return character(n) > bound[end:] })
		if next < characterCount {
			return bound[:end] + character(next)
		}
		if end == 0 {
			return character(characterCount-1) + character(characterCount-1)
		}
		_, size := utf8.DecodeLastRuneInString(bound[:end])
		end -= size
	}
}

const (
	firstSurrogate = 0xD800
	surrogateCount = 0x800
	characterCount = utf8.MaxRune + 1 - surrogateCount
)

// character is the nth that UTF-8 can encode.
func character(n int) string {
	if n >= firstSurrogate {
		n += surrogateCount
	}
	return string(rune(n))
}
