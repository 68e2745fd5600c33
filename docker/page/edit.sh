#!/bin/sh
# Edits Gitea's templates, in the current folder, into forge's review page. The argument is what `gitea --version` prints.
# Each <forge-slot> is a place that the relay fills. What is taken out here is also refused there, in routes.go.
# shellcheck disable=SC2016
set -eu

own=$(dirname "$0")/templates
case $1 in
*" 1.25.5 "* | *" 1.25.5+"*) pinned=true ;;
*) pinned=false ;;
esac

# edit TEMPLATE PROGRAM OLD [NEW] runs an awk program, which counts the places where it has found OLD.
edit() {
	if OLD=$3 NEW=${4-} awk 'BEGIN { old = ENVIRON["OLD"]; new = ENVIRON["NEW"] }'"$2"'
		END { exit !found || open }' "$1.tmpl" >edited; then
		mv edited "$1.tmpl"
		return
	fi
	rm -f edited
	echo "forge cannot edit the template $1 at: $3" >&2
	! $pinned
}

# replace TEMPLATE OLD NEW
replace() {
	edit "$1" '{
		for (rest = $0; (at = index(rest, old)); rest = substr(rest, at + length(old))) {
			printf "%s%s", substr(rest, 1, at - 1), new
			found++
		}
		print rest
	}' "$2" "$3"
}

# append TEMPLATE TEXT NEW adds a line after each that has TEXT.
append() { edit "$1" '{ print } index($0, old) { print new; found++ }' "$2" "$3"; }

# drop TEMPLATE TEXT removes each line that has TEXT.
drop() { edit "$1" 'index($0, old) { found++; next } { print }' "$2"; }

# cut TEMPLATE TEXT [NEW] removes each block whose first line has TEXT, down to the end that is indented as that line is.
cut() {
	edit "$1" '
		open { if (index($0, indent "</") == 1 || index($0, indent "{{end}}") == 1) open = 0; next }
		index($0, old) { indent = $0; sub(/[^\t].*/, "", indent); open = ++found; print new; next }
		{ print }' "$2" "${3-}"
}

# empty TEMPLATE...
empty() {
	for name; do
		edit "$name" '{ found++ }' "its first line"
	done
}

# slot NAME [ATTRIBUTES]
slot() { echo "<forge-slot name=\"$1\"${2:+ $2}></forge-slot>"; }

mkdir -p custom
slot head >custom/header.tmpl
slot nav >base/head_navbar.tmpl
for page in issue/view:conversation pulls/commits:commits pulls/files:files; do
	append "repo/${page%:*}" '{{template "repo/issue/view_title" .}}' \
		"$(slot panel 'data-repo="{{.Repository.Name}}" data-number="{{.Issue.Index}}" data-tab="'"${page#*:}"'"')"
done
append shared/issuelist 'issue-title" href=' "$(slot standing 'data-repo="{{.Repo.Name}}" data-number="{{.Index}}"')"

# In another version's templates, a block that is cut wrongly could keep the forge from starting.
$pinned || exit 0

cp -R "$own"/. .

# Gitea's own name, and accounts, which have no pages here.
empty base/footer_content base/head_opengraph shared/user/block_user_dialog repo/issue/view_content/show_role
drop base/head '/img/favicon.'
drop base/head '<meta name="author"'
drop base/head '<meta name="description"'
drop base/head '<meta name="keywords"'
replace base/head '{{if .Title}}{{.Title}} - {{end}}' \
	'{{if .Title}}{{if not (StringUtils.HasPrefix (print .Title) "forge/")}}{{.Title}} - {{end}}{{end}}'
replace base/head '{{.PageTitleCommon}}' forge
replace repo/issue/view_title '"repo.issues.opened_by" $createdStr .Issue.Poster.HomeLink' '"repo.issues.opened_by_fake" $createdStr'
replace shared/issuelist '.GetLastEventLabel $timeStr .Poster.HomeLink' '.GetLastEventLabelFake $timeStr'
find . -name '*.tmpl' -exec sed -i 's/href="{{[^}{]*HomeLink}}"//g' {} +
# An agent's account is "agent-" and a hash, which tells the user nothing.
for name in shared/user/authorlink shared/user/namelink shared/issuelist repo/issue/view_title; do
	sed -i -E 's/[.A-Za-z]*\.GetDisplayName/(index (StringUtils.Cut & "-") 0)/g' $name.tmpl
done
cut shared/search/code/search '{{if not .IsRepoIndexerEnabled}}'

# Gitea's idea of a verdict. It goes on showing an approval that a later change has voided.
cut shared/issuelist '{{if gt $approveOfficial 0}}'
cut shared/issuelist '{{if gt $rejectOfficial 0}}'
cut shared/issuelist '{{if gt $waitingOfficial 0}}'
drop shared/issuelist 'call $approvalCounts'
# Its note of conflicts is about a base that may lag behind the user's branch.
cut shared/issuelist '{{if and (not .PullRequest.HasMerged) .PullRequest.ConflictedFiles}}'
comments=repo/issue/view_content/comments
replace $comments \
	' tw-text-white{{if eq $reviewType 1}}{{if .Review.Official}} tw-bg-green {{else}} tw-bg-grey{{end}}{{else if eq $reviewType 3}} tw-bg-red{{end}}' ''
replace $comments '{{ctx.Locale.Tr "repo.issues.review.approve" $createdStr}}' 'approved this as it then stood, {{$createdStr}}'
cut $comments '{{if and .Review .Review.Dismissed}}'
drop shared/issuelist '"repo/commit_statuses"'

# A PR's own .gitattributes could have a file of it folded away, or labelled as somebody else's code.
replace repo/diff/box '$file.ShouldBeHidden' '$file.IsViewed'
cut repo/diff/box '{{if $file.IsGenerated}}'
cut repo/diff/box '{{if $file.IsVendored}}'

# Merging, and every other way to change a branch. None of them reaches the user's repository.
empty repo/issue/view_content/pull_merge_box repo/code/recently_pushed_new_branches repo/clone_panel
replace repo/issue/view_title '{{ctx.Locale.Tr "repo.pulls.title_desc" .NumCommits $headHref $baseHref}}' \
	'proposes {{.NumCommits}} commit{{if ne .NumCommits 1}}s{{end}} from <code>{{$headHref}}</code> for <code id="branch_target">{{$baseHref}}</code>'
cut repo/issue/view_content '<div class="ui g-modal-confirm delete modal">'
cut repo/view_content '{{if and .CanCompareOrPull'
cut repo/view_content '{{if and .RefFullName.IsBranch (not .IsViewFile)}}'
cut repo/view_file '{{if .Repository.CanEnableEditor}}'
cut repo/view_file '{{if and .ReadmeInList .CanEditReadmeFile}}'
cut repo/diff/box '{{if and $.Repository.CanEnableEditor $.CanEditFile}}'
cut repo/commit_page '{{if and ($.Permission.CanWrite ctx.Consts.RepoUnitTypeCode)'
replace repo/branch_dropdown '{{.AllowCreateNewRef}}' false
replace repo/branch/list '$.IsWriter' false
replace repo/branch/list '$.AllowsPulls' false
cut repo/branch/list ' modal"'
replace repo/branch/list 'three wide tw-text-right' 'one wide tw-text-right'
replace repo/branch/list 'two wide tw-text-right' 'four wide tw-text-right'
drop repo/issue/list '/compare/'

# The forge has no tags or releases, and knows nothing of a repository but its code.
replace repo/branch_dropdown '{{.ShowTabTags}}' false
cut repo/sub_menu '{{if $.Permission.CanRead ctx.Consts.RepoUnitTypeCode}}'
cut repo/home '{{if $showSidebar}}'
replace repo/view_content '{{StringUtils.EllipsisString .Repository.Name 30}}' Code
replace repo/home '{{Iif $showSidebar "repo-grid-filelist-sidebar" "repo-grid-filelist-only"}}' repo-grid-filelist-only
append repo/view_content '"repo.find_file.go_to_file"' \
	'<a href="{{.RepoLink}}/search" class="ui compact basic button">Search the code</a>'

# What organises a team. Labels stay, because an agent can list by them.
empty repo/issue/navbar repo/issue/view_content/add_reaction repo/issue/view_content/reactions \
	repo/issue/view_content/reference_issue_dialog repo/issue/filter_item_user_assign repo/issue/filter_item_user_fetch
cut repo/issue/new_form '<div class="issue-content-right' '{{template "repo/issue/view_content/sidebar" .}}'
drop repo/issue/view_content/context_menu ' reference-issue"'
cut repo/issue/view_content/context_menu '{{if or $canOrgBlock $canUserBlock}}'
drop repo/issue/list '/milestones"'
cut repo/issue/list '{{if .PinnedIssues}}'
cut repo/issue/list '<div id="issue-actions"'
drop repo/issue/filters 'issue-checkbox-all'
drop shared/issuelist 'class="issue-checkbox '
cut repo/issue/filter_list '(or .OpenMilestones .ClosedMilestones)'
cut repo/issue/filter_list '(or .OpenProjects .ClosedProjects)'
cut repo/issue/filter_list '{{if .IsSigned}}'
drop repo/issue/filter_list 'duedate"'
replace shared/issuelist '{{if $.RepoLink}}href="{{$.RepoLink}}/milestone/{{.Milestone.ID}}"{{else}}href="{{.Repo.Link}}/milestone/{{.Milestone.ID}}"{{end}}' ''

# The other editor keeps its text where drafts.js does not see it.
replace shared/combomarkdowneditor '$supportEasyMDE := or (eq $previewMode "comment") (eq $previewMode "wiki")' '$supportEasyMDE := false'
