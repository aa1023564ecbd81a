"""The table of rules. Each pattern's group `secret` is masked, and the text around it stays.

Patterns are tried only where a keyword stands, and look a bounded way ahead, so time is linear in the text.
"""

import json
import re
from typing import NamedTuple

LONGEST = 256  # that a pattern reads of a value; a longer secret is masked to the end of its word


class Rule(NamedTuple):
    """`pattern` is matched from the start of any of the `keywords`, ASCII ones in any letter case.

    The text up to the keyword must end in `before`. A group `random` in the pattern, where it matches,
    asks for a value that looks random.
    """

    keywords: tuple[str, ...]
    pattern: str
    before: str = ""


class NamedRule(NamedTuple):
    """`pattern` is matched from the end of a secret's name, if the text up to the name ends in `before`."""

    pattern: str
    before: str = ""


# A quote has backslashes before it inside a JSON string, and more of them inside two.
_Q = r"""(?:\\{0,7}["'`])"""
_GAP = r"(?:\s|\\{1,4}[nrt]){0,40}+"
# An escaped character and a colour code end in a letter, but are not part of the next word.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_QUOTED = (
    rf"""(?:(?:[bruN@]|%q)?(?P<quote>{_Q})(?P<secret>(?:(?!\\n)[^\n]){{1,{LONGEST}}}?)(?<!\\)(?P=quote))"""
)
# These marks can be part of a password, but not where another parameter or statement follows.
_INNER_MARK = (
    r"""[,;](?=[\w!@#$%^*,;]{1,40}+(?:\s|$|\\n|(?<![,;])\\*"))|&(?![\w.-]{1,30}=|&|amp;|\s)|<(?!/)"""
)
_BARE = rf"""(?P<bare>(?:[^\s"'`\\,;&<]|{_INNER_MARK}){{1,{LONGEST}}}+)"""
_VALUE = rf"(?:{_QUOTED}|{_Q}?{_BARE})"
_IS = rf"{_Q}?\]?[ \t]{{0,8}}(?:=>|[:=,])[ \t]{{0,8}}"
_SAME_COMMAND = r"(?:[^\s|;&\\]{1,200}+|(?<=\\)\n|\\(?!n)|(?<=\\\\)\\n|[ \t]){0,60}?"
_TOKEN = r"[\w.~+/=-]"

_ARGUMENT = r"(?:[^,()\n]{1,80}+, ?)"
_LAST = r"(?=\)|, ?\w{1,30}=)"  # of the arguments that are given by position
_COMMAND_START = r"""(?:^|\n|\\n|["`;&|$] ?)"""


def _issued(prefixes: str, rest: str) -> Rule:
    """A key that its issuer marks with a prefix."""
    starts = "|".join(prefix.replace(".", r"\.") for prefix in prefixes.split())
    return Rule(tuple(prefixes.lower().split()), rf"{_WORD_START}(?P<secret>(?:{starts}){rest})")


def _flag(commands: str, flag: str) -> Rule:
    """A command's password flag, whose letter means something else to other commands."""
    return Rule(tuple(commands.split()), rf"{_WORD_START}{_SAME_COMMAND}{flag}(?!-){_VALUE}")


def _spellings(words: str) -> tuple[str, ...]:
    """Each word as it is, and as JSON escapes it."""
    return tuple(dict.fromkeys(each for word in words.split() for each in (word, json.dumps(word)[1:-1])))


def _any_of(words: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(map(re.escape, words))})"


_IN_OTHER_SCRIPTS = _spellings("密码 密碼 パスワード 비밀번호 пароль Пароль")
RULES = {
    "private key": Rule(
        ("-----begin",),
        r"(?P<secret>-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----"
        r"(?:(?:[^-]|-(?!----)){0,16000}+-----END [A-Z ]{0,40}-----|(?:[\s\\nr]*+[\w+/=]{16,}+)*+))",
    ),
    "model provider's key": _issued(
        "sk- xai-", r"(?<![_-]sk-)(?=[\w-]{0,80}[A-Z0-9])(?![a-z]{2,12}-[a-z]{2,12}-[a-z]{2,12}-)[\w-]{16,}"
    ),
    "Stripe key": _issued("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"\w{12,}"),
    "GitHub or GitLab token": _issued("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat-", r"[\w-]{20,}"),
    "other service's key": _issued(
        "hf_ gsk_ npm_ pypi- pplx- r8_ dop_v1_ shpat_ dapi ntn_ lin_api_", r"[A-Za-z0-9]{30}[\w-]*"
    ),
    "key in parts": _issued("tvly- lsv2_ SG. hvs. dckr_pat_ GOCSPX-", r"[\w.-]{19,}[\w-]"),
    "AWS key id": _issued("AKIA ASIA", r"[A-Z0-9]{16}\b"),
    "Google key": _issued("AIza ya29.", r"[\w-]{30,}"),
    "Slack token": _issued("xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", r"[\w-]{10,}"),
    "JSON web token": _issued("eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"),
    "webhook address": Rule(
        ("hooks.slack.com/services/", "discord.com/api/webhooks/", "api.telegram.org/bot"),
        r"[a-z.]+/(?:services/|api/webhooks/|bot)(?P<secret>[\w/-]{20,}|\d{6,12}:[\w-]{20,})",
    ),
    "bearer token": Rule(
        ("bearer ",), rf"(?i)bearer +(?=[a-z._-]{{0,80}}[0-9]|[\w.-]{{24}})(?P<secret>{_TOKEN}{{12,}})"
    ),
    "authorization header": Rule(
        ("authorization",),
        rf"(?i)authorization{_IS}{_Q}?(?:(?:basic|token|bearer|bot|api-?key) +(?!(?:token|auth[a-z]*)\b)"
        rf"|(?=[a-z_.]{{0,80}}\d)(?={_TOKEN}{{20}}))(?P<secret>{_TOKEN}{{6,}})",
    ),
    "cookie": Rule(
        ("cookie",),
        rf"""(?i)cookie{_Q}?\]?[ \t]{{0,8}}[:=] ?{_Q}?(?P<secret>[\w.-]{{1,60}}=[^\n"'\\]{{6,}})""",
    ),
    "password in a URL": Rule(
        ("://",), r"""://[^\s/:@"']{0,100}+:(?P<secret>[^\s/"']{1,200})@(?=[\w\[${])"""
    ),
    "token in a URL": Rule(
        ("://",),
        r"://(?=[a-zA-Z_-]{0,80}\d|[a-zA-Z]{20})(?P<secret>[\w%-]{12,200}+)(?::(?:x-oauth-basic)?)?@",
    ),
    "signed URL": Rule(
        ("sig=", "signature=", "key=", "appid="),
        r"(?i)(?<=[?&-])(?<!sort-)[a-z]+=(?=[a-z_-]{0,40}\d|[a-z]{16})(?P<secret>[\w%+/=-]{16,})",
    ),
    "user and password flag": _flag(
        "curl lftp", rf"\s(?:-u ?|--(?:proxy-)?user[ =]){_Q}?[\w.@$-]{{1,80}}[:,]"
    ),
    "HTTPie flag": Rule(("http -a ", "https -a "), rf"https? -a [^\s:]{{1,80}}:{_VALUE}"),
    "key as the user": Rule(("curl",), rf"curl{_SAME_COMMAND}\s-u {_Q}?(?P<secret>[\w-]{{16,200}}):{_Q}?\s"),
    "MySQL flag": _flag("mysql mariadb", r"(?<!-)\s-p(?![\d:]+:\d)"),
    "-p flag": Rule(
        ("sshpass", " login ", "mongo"),
        rf"(?:sshpass| login(?= +-| +\S+ +-)"
        rf"|mongo(?:sh|dump|restore|export|import)?(?= +-| +\S+ +-)){_SAME_COMMAND}"
        rf"\s-p ?(?!-|[\d.:]+:\d){_VALUE}",
    ),
    "-P flag": _flag("sqlcmd mosquitto_ unzip", r"\s-P ?"),
    # In any command. After MySQL's `-p` and a space comes the database, and after journalctl's a level.
    "password flag beside a user flag": Rule(
        (" -u ", " --user ", " --username "),
        r" -[\w-]{1,9} [^\s-]\S{0,80}+(?: -[\w-]{1,20}+ [^\s-]\S{0,80}+){0,4}?"
        rf" -[pP] (?![-/~.]|[\d.:,-]+(?:/tcp|/udp)?(?![\w!@#])|\w+=\w){_VALUE}",
        before=rf"{_COMMAND_START}(?!.*(?:mysql|mariadb|journalctl)).*",
    ),
    "Windows password flag": Rule(
        (" /u:", " /user:"), rf"(?i) \S{{1,90}}{_SAME_COMMAND} /p(?:ass)?:{_VALUE}"
    ),
    "secret after a login command": Rule(
        (" login ",),
        rf""" login (?:[\w.@-]{{1,80}} )?(?P<random>){_VALUE}(?=$|[\r\n"`]|\\n| [;&|-])""",
        before=rf"{_COMMAND_START}[a-z][\w-]*",
    ),
    "password as a subcommand": _flag("mysqladmin nmcli redis-cli", r"\s(?:password|AUTH|auth) +"),
    "passphrase flag": Rule(
        ("zip -p", "ssh-keygen", "openssl enc"),
        rf"(?:zip -P|ssh-keygen{_SAME_COMMAND}\s-[NP]|openssl{_SAME_COMMAND}\s-[kK]) {_VALUE}",
    ),
    "user and password as one value": Rule(
        ("creds", "credentials", "_auth="),
        rf"(?:(?i:cred[a-z]+)(?:{_IS}| are | ){_Q}?[\w.@-]{{2,80}}:(?![/:\\\d])|_AUTH=\w{{1,40}}[:/]){_BARE}",
    ),
    "archive flag": Rule(("7z ", "7za ", "rar "), rf"\w{{2,3}} [aextl]\b{_SAME_COMMAND}\s-p{_VALUE}"),
    "SQLCipher key": Rule(("pragma key", "pragma rekey"), rf"(?i)pragma [a-z]+ ?= ?{_QUOTED}"),
    "Redis flag": _flag("redis-cli", r"\s-a +"),
    "LDAP flag": _flag("ldapsearch ldapadd ldapmodify", r"\s-w +"),
    "OpenSSL flag": Rule((" pass:",), rf"(?:(?<=-pass)|(?<=-passin)|(?<=-passout)) pass:{_VALUE}"),
    "htpasswd argument": Rule(
        ("htpasswd",), rf"htpasswd -[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}} +(?:\S{{1,80}} +){{2}}{_VALUE}"
    ),
    "password piped in": Rule(
        ("echo ",),
        rf"echo (?:-n )?{_VALUE} ?\| ?"
        r"(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,120}--(?:password-stdin|with-token))",
    ),
    "SQL identification": Rule(
        ("identified ",),
        rf"(?i)identified (?:with \w{{1,40}} )?by (?:password )?"
        rf"(?:{_QUOTED}|(?:(?=\w{{0,40}}\d)|(?-i:(?<=BY ))){_BARE}(?=;))",
    ),
    "SQL password change": Rule(
        ("password for ",), rf"(?i)password for \S{{1,100}} = (?:password\()?{_QUOTED}"
    ),
    "Go connection string": Rule(
        ("mysql", "dsn"), r"""[^\n]{1,40}?["'=]\w{1,40}:(?P<secret>[^\s"']{1,100})@tcp\("""
    ),
    "password after the user": Rule(
        ("add_user ", "change_password ", "wpa_passphrase ", "net user ", "/user:"),
        rf"(?i)(?>net user |[a-z_]+ |/user:)[^\s=(]{{1,80}} "
        rf"(?![/*=-]|(?:is|to|for|and|in|with|from|function)\b){_VALUE}",
    ),
    "PIN": Rule(
        ('pin"', "pin'", "pin\\", "pin:", "pin=", "pin =", "pin is "),
        rf"(?i){_WORD_START}pin(?:{_IS}| is ){_Q}?(?P<secret>\d{{4,8}})\b",
    ),
    "signing secret in code": Rule(
        ("jwt.sign(", "jwt.verify(", "jwt.encode(", "jwt.decode("),
        rf"[^(]{{1,20}}\((?:\{{[^}}]{{0,200}}+\}}|[\w.]{{1,60}}+), ?{_QUOTED}",
    ),
    "Oracle login": Rule(("sqlplus",), r"sqlplus (?:-\w )?\w{1,40}/(?P<secret>[^\s/@]{1,80})@"),
    "SMB login": _flag("smbclient", r"\s-U ?[^\s%]{1,80}%"),
    "PowerShell secure string": Rule(
        ("convertto-securestring",), rf"(?i)[a-z-]{{22}} +(?:-String +)?{_QUOTED}"
    ),
    "database login in code": Rule(
        ("getconnection(", "mysqli_connect(", "mysqli(", "new pdo("),
        rf"[^(]{{1,20}}\((?:[^,\n]{{1,200}}+, ?){{2}}{_QUOTED}",
    ),
    "user and password in code": Rule(
        ("auth", "login", "logon", "log_in", "signin", "sign_in", "credential", "bind_s(", "wifi.", "wlan."),
        r"(?i)(?:auth(?:enticate|enticator|entication)?|(?:log|sign)_?[io]n|credentials?|bind_s"
        r"|w[a-z]{3}\.(?:begin|connect))(?:_?(?:user|as|token|provider|with\w{1,30}))?(?: ?= ?)?"
        rf"\({_ARGUMENT}{{1,2}}?{_QUOTED}{_LAST}",
        before=r"(?<!track_)(?<!log_)(?<!record_)(?<!on_)",
    ),
    # The call must name an account just before it, as an address or as `root`, say.
    "password after an account in a call": Rule(
        ("connect", "auth", "user(", "client(", "session(", "login"),
        rf"\w{{1,30}}\({_ARGUMENT}{{0,3}}?(?:{_Q}(?:[\w.+-]{{1,60}}@[\w.-]{{1,60}}|(?:cn|uid)=[\w=,]{{1,80}}"
        rf"|root|admin|sa|postgres){_Q}|user(?:_?[nN]ame)?), ?{_QUOTED}",
        before=r"(?i)(?:(?<!_)|create_|add_|register_|db_|sql_|_super|pg_)",
    ),
    "function that takes a password": Rule(
        ("passw", "pw("),
        rf"(?i)(?:password|passwd|pw)(?:_?(?:hash|verify))?\({_ARGUMENT}{{0,2}}{_QUOTED}",
        before=r"(?i)(?:set(?<!reset)|check|verify|hash|change|update|enter|type|generate|with|encode)_?"
        r"(?:user_?|new_?)?",
    ),
    "password being hashed": Rule(
        ("crypt", "password_hash(", "password_verify("),
        rf"(?i)(?:(?<![a-z]{{2}})crypt(?:\.(?:hash|compare)\w{{0,4}})?|password_[a-z]+)\({_QUOTED}",
    ),
    "key of a cipher or a client": Rule(
        ("crypt(", "fernet(", "hmac", "aes.", "cipher", "secretkey", "client(", "openai(", "anthropic("),
        rf"[\w.]{{1,30}}\((?:(?<=[cC][rR][yY][pP][tT]\()[\w.]{{1,60}}+, ?|(?P<random>)){_QUOTED}",
    ),
    "typed into a password field": Rule(
        ("passw",),
        r"(?i)[^\n()]{1,50}(?:\)\.|(?<=\w)\.)(?:fill|type|send_?keys|set_?value|press_?sequentially)"
        rf"\({_QUOTED}",
    ),
    "text for a password field": Rule(
        ("passw",),
        rf"(?i)[^\n,]{{1,50}},{_GAP}(?:{_Q}?(?:ref|index|id){_IS}[^\s,]{{1,20}},{_GAP})?"
        rf"{_Q}?(?:text|input|keys|value){_IS}{_QUOTED}",
        before=rf"(?i)(?:selector|field|element|locator|target){_IS}[^,\n]*",
    ),
    "password in another language": Rule(
        ("passwort", "kennwort", "contrase", "senha", "mot de passe", "wachtwoord"),
        rf"(?i){_WORD_START}(?:[a-z]{{4}}wort|contrase[nñ]a|senha|mot de passe|wachtwoord){_Q}? ?[:=] ?"
        rf"(?:{_QUOTED}|(?=[a-z]{{0,40}}[\d!@#]){_BARE})",
    ),
    "password in another script": Rule(
        _IN_OTHER_SCRIPTS,
        rf"{_any_of(_IN_OTHER_SCRIPTS)}{_Q}? ?{_any_of(_spellings(': = ： ＝ 是 为 為 は 는'))}{{1,2}} ?"
        rf"(?:{_QUOTED}|(?=[a-zA-Z]{{0,40}}[\d!@#])(?=[!-~]{{4}}){_BARE})",
    ),
    "value, then its name": Rule(
        ('value"', "value\\", "value'", "value:"),
        rf"(?i)(?:(?<=\{{.)|(?<=\{{..)|(?<=- )|(?<=  .))value{_IS}{_VALUE},?{_GAP}{_Q}?(?:name|key){_IS}{_Q}?"
        r"(?P<name>[\w.-]{1,60})",
    ),
}

_TYPE = r"(?:: ?[&\w.\[\]| ]{1,30}? ?|(?: string)?[ \t]{0,40}+)"
NAMED_RULES = {
    "name and value pair": NamedRule(
        rf"(?i){_Q}?(?:</\w{{1,8}}>)?,?{_GAP}(?:{_Q}?type{_IS}{_Q}?\w{{1,20}}{_Q}?,?{_GAP})?"
        rf"(?:(?:{_Q}?(?:parameter)?value|default){_IS}"
        rf"|--(?:value|body|secret-string)[ =]|<value>|\{{{_GAP}default *= ){_VALUE}"
    ),
    "wrapped text": NamedRule(
        rf"{_Q}?{_TYPE}[:=] ?(?:String::from|new String|SecretStr|Secret|Some|bytes|\[\]byte)\({_QUOTED}"
    ),
    "first of several": NamedRule(
        rf"(?<=s){_Q}?:{_GAP}(?:- |\[{_GAP}|\{{{_GAP}{_Q}?\w{{1,40}}{_Q}?: ?){_VALUE}"
    ),
    "default of a variable": NamedRule(rf":-(?P<secret>[^\s}}]{{1,{LONGEST}}})\}}", before=r"\$\{"),
    "second of two assigned": NamedRule(
        rf" :?= \(?{_ARGUMENT}{_QUOTED}", before=rf"{_COMMAND_START}[ \t]*[\w.]+, ?[\w.]*"
    ),
    "assignment": NamedRule(
        rf"(?:{_Q}\]?|\*\*)?(?P<sign>{_TYPE}(?:(?:[:?]|\|\||\?\?)?=(?![=>~])|=>|<-)[ \t]{{0,8}}"
        rf"|[ \t]{{0,8}}(?::|(?:[：＝]|\\uff1[ad])(?= ?[!-~]))(?![:?-])(?:\*\*)?[ \t]{{0,8}}){_VALUE}"
    ),
    "YAML block": NamedRule(rf": [|>]-?(?:\r?\n|\\n) {{1,40}}{_BARE}(?=$|\r?\n|\\n)"),
    "table row": NamedRule(
        rf" *\| +`?{_BARE}`? +\|(?! *[^\s\\\"]|(?:\s|\\n){{1,3}}\|[ :]?-)", before=r"\| *"
    ),
    "comparison": NamedRule(rf" ?[!=]==? ?{_QUOTED}"),
    "flag": NamedRule(rf" +(?!-){_VALUE}", before=r"(?:^|\s)-"),
    "flag in a list": NamedRule(rf"{_Q}, ?{_QUOTED}", before=rf"{_Q}-"),
    "setting": NamedRule(
        rf"[ \t]+{_VALUE}",
        before=r"(?:\b(?:ENV|[sS]etenv|SetEnv|setx|set(?: -[a-z]+)?|SET|define|login \S+) +[\w./-]*)",
    ),
    "configuration line": NamedRule(
        rf"(?:(?<=requirepass)|(?<=masterauth)|(?<=_password)|(?<=_pass)) {_BARE}(?=$|[\r\n\"]|\\n)"
    ),
    "argument": NamedRule(
        rf"{_Q}(?:, ?(?:default=)?|\)? (?:\|\||\?\?|or) ){_QUOTED}",
        before=rf"(?i)(?:env|set|put|define|property|header|add|fill|variable|environ\.get)[a-z]*\({_Q}[\w.#]*",
    ),
    "fallback": NamedRule(rf" (?:\|\||\?\?) {_QUOTED}", before=r"env\."),
    "setter": NamedRule(rf"\({_QUOTED}\)", before=r"\."),
    "XML element": NamedRule(r">(?P<secret>[^<\n]{1,200})</", before=r"<(?:\w+:)?"),
    "quoted after its name": NamedRule(rf"(?i)(?: is| to| was)?:? (?=\S{{3}}){_QUOTED}(?!\w)"),
    "end of a sentence": NamedRule(
        rf"(?P<sign> ){_BARE}(?<=\.)(?=$|[\s\"\\])",
        before=r"\b(?:as|user(?:name)?) \S+ (?:with|and) (?:the )?",
    ),
    "sentence": NamedRule(
        rf"(?P<sign>(?: for \S{{1,40}})? (?:is|are)(?: now| still)?:? "
        rf"| to (?=[a-zA-Z]{{0,40}}\d)| (?=[a-zA-Z]{{1,40}}[@#$!]?\d|\d\w{{15}})|(?<=code) (?=\d)){_BARE}"
    ),
}
