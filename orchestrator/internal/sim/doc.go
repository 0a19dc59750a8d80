// Package sim holds tests only: a seeded simulation that checks the design's promises under faults, and the stored
// data and public names that every later release must keep working. docs/reliability.md describes them.
package sim
