#compdef cskit
# cskit itself knows its commands, options, rules and devices.

local -a earlier=("${(@Q)words[2,CURRENT-1]}") offers

if [[ $PREFIX == --*=* ]]; then
	earlier+=("${PREFIX%%=*}")
	compset -P 1 '*='
fi
offers=(${(f)"$(${~words[1]} --complete "${earlier[@]}" "$PREFIX" 2>/dev/null)"})
compadd -a offers || _files
