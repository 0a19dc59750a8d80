// Package deploytest holds deploy/ and scripts/deploy to the code. It has only tests.
package deploytest
