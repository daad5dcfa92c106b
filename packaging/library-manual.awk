# Writes libcskit(3) from the public headers: each declaration, and then its comment.

function escaped(text) {
	gsub(/[ \t]+/, " ", text)
	sub(/^ /, "", text)
	sub(/ $/, "", text)
	sub(/^\./, "\\\\\\&.", text)
	gsub(/-/, "\\-", text)
	while (match(text, /@[a-z_]+/))
		text = substr(text, 1, RSTART - 1) "\\fI" substr(text, RSTART + 1, RLENGTH - 1) \
			"\\fR" substr(text, RSTART + RLENGTH)
	return text
}

function entry(declaration) {
	print ".TP 4\n.B " escaped(declaration)
	print comment ? comment : "\\&"
	comment = ""
}

# Returns the line without its comment, which is kept for the next entry.
function take_comment(line,    start, words) {
	start = in_comment ? 1 : index(line, "/*")
	if (!start)
		return line
	words = substr(line, start)
	in_comment = words !~ /\*\/$/
	sub(/\*\/$/, "", words)
	sub(/^[ \t]*\/?\*/, "", words)
	if (escaped(words) != "")
		comment = comment (comment ? "\n" : "") escaped(words)
	return substr(line, 1, start - 1)
}

BEGIN {
	print ".\\\" Written by \"make docs\".\n.TH libcskit 3 @DATE@ \"cskit @VERSION@\"\n.nh\n.ad l"
	print ".SH NAME\nlibcskit \\- check, capture and decode Arm CoreSight trace"
	print ".SH SYNOPSIS\n.B cc program.c $(pkg\\-config \\-\\-cflags \\-\\-libs cskit)"
	print ".SH DESCRIPTION\nA program that is written against one release works with every later one."
}

{ code = take_comment($0) }

FNR == 1 {
	header = FILENAME
	sub(/^include\//, "", header)
	print ".SS #include <" header ">"
}

# A comment that stands alone is a paragraph.
(FNR == 1 || /^$/) && comment && !in_comment {
	print (FNR == 1 ? "" : ".PP\n") comment
	comment = ""
}

/^#|^extern "C"|^}$/ || code ~ /^[ \t]*$/ || code ~ /^\t};/ { next }

/^};/ {
	print ".RE"
	in_body = 0
	next
}

/^(enum|struct) [a-z_]+ {/ {
	entry(substr(code, 1, length(code) - 2))
	print ".RS"
	in_body = 1
	next
}

in_body && code ~ /union {/ {
	print ".PP\nOne of these, according to the type:"
	next
}

in_body {
	sub(/[,;][ \t]*$/, "", code)
	print ".br\n.B " escaped(code)
	if (comment)
		print "\\- " comment
	comment = ""
	next
}

{ declaration = declaration " " code }

code ~ /;/ {
	entry(declaration)
	declaration = ""
}

END {
	print ".SH SEE ALSO\n.BR cskit (1).\nThe guide is\n.I @DOCDIR@/docs/library.md"
	print "and there are programs in\n.I @DOCDIR@/examples"
}
