package firestore

import (
	"context"

	pb "cloud.google.com/go/firestore/apiv1/firestorepb"

	"github.com/junban-run/junban/orchestrator/internal/store"
)

// Frozen gives a view whose Scan sees the database as it is now, whatever is written later. Firestore keeps that
// state for an hour.
func (s *Store) Frozen(ctx context.Context) (store.Scanner, error) {
	frozen := *s
	err := s.call(ctx, "read from", func(ctx context.Context) error {
		// The answer about any document, even a missing one, tells Firestore's own time.
		request := &pb.BatchGetDocumentsRequest{Database: s.database, Documents: []string{s.name(store.Key{})}}
		stream, err := s.client.BatchGetDocuments(ctx, request)
		if err != nil {
			return err
		}
		response, err := stream.Recv()
		frozen.readTime = response.GetReadTime()
		return err
	})
	return &frozen, err
}
