package fakegithub

import (
	"cmp"
	"net/http"
	"strings"
)

// AddCollaborator gives login a role in a repository: read, triage, write, maintain or admin.
// Without one, the owner is an admin, Login writes unless the repository is ReadOnly, and everybody else reads.
func (s *Server) AddCollaborator(name, login, role string) error {
	return s.withRepo(name, func(repo *repository) error {
		repo.roles[strings.ToLower(login)] = role
		return nil
	})
}

func (r *repository) role(login string) string {
	switch role := r.roles[strings.ToLower(login)]; {
	case role != "":
		return role
	case strings.EqualFold(login, r.owner()):
		return "admin"
	case login == Login && !r.ReadOnly:
		return "write"
	}
	return "read"
}

// permission is the older and coarser name of a role.
func (r *repository) permission(login string) string {
	role := r.role(login)
	return cmp.Or(map[string]string{"maintain": "write", "triage": "read"}[role], role)
}

type permissionJSON struct {
	Permission string   `json:"permission"`
	Role       string   `json:"role_name"`
	User       userJSON `json:"user"`
}

func getPermission(w http.ResponseWriter, r *http.Request, repo *repository) {
	if repo.ReadOnly {
		fail(w, http.StatusForbidden, "Must have push access to view collaborator permission.")
		return
	}
	login := r.PathValue("login")
	reply(w, http.StatusOK, permissionJSON{Permission: repo.permission(login), Role: repo.role(login), User: userJSON{login}})
}
