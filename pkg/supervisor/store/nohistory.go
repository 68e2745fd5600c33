package store

// IsNoHistoryCopy reports whether AddNoHistoryCopy has recorded slug.
func (s *Store) IsNoHistoryCopy(slug string) (found bool, err error) {
	err = s.db.QueryRow("SELECT EXISTS (SELECT 1 FROM annexes WHERE slug = ?)", slug).Scan(&found)
	return found, err
}
