// Package firestorejobs shares the jobs of a jobserver between instances. It is a package of its own so that a
// program with only the memory store does not link Firestore.
package firestorejobs

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/junban-run/junban/tasks/jobserver"
)

const keeps = 30 * 24 * time.Hour

// Store keeps a document for each job in a collection. A TTL policy on the field "expires" deletes a job 30 days
// after its end.
func Store(collection *firestore.CollectionRef) jobserver.Store { return store{collection} }

type store struct{ collection *firestore.CollectionRef }

type document struct {
	Record  []byte    `firestore:"record"`
	Expires time.Time `firestore:"expires"`
}

// Update uses preconditions and not a transaction, so that a poll never holds a lock against the job's owner.
func (s store) Update(ctx context.Context, id string, change func([]byte) []byte) error {
	for {
		err := update(ctx, s.collection.Doc(id), change)
		switch code := status.Code(err); {
		case err == nil:
			return nil
		case code != codes.AlreadyExists && code != codes.FailedPrecondition && code != codes.Aborted || ctx.Err() != nil:
			return fmt.Errorf("update job %s in Firestore: %w", id, err)
		}
		time.Sleep(rand.N(50 * time.Millisecond))
	}
}

func update(ctx context.Context, reference *firestore.DocumentRef, change func([]byte) []byte) error {
	var stored document
	snapshot, err := reference.Get(ctx)
	if err == nil {
		err = snapshot.DataTo(&stored)
	}
	if err != nil && status.Code(err) != codes.NotFound {
		return err
	}
	next := document{Record: change(stored.Record), Expires: time.Now().Add(keeps)}
	switch {
	case next.Record == nil:
		return nil
	case snapshot.Exists():
		fields := []firestore.Update{{Path: "record", Value: next.Record}, {Path: "expires", Value: next.Expires}}
		_, err = reference.Update(ctx, fields, firestore.LastUpdateTime(snapshot.UpdateTime))
	default:
		_, err = reference.Create(ctx, next)
	}
	return err
}
