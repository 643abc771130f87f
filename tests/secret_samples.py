"""Model-labelled credentials and look-alikes. All are made up.

Double guillemets mark a secret. Single ones hold an alphabet and a length, and become random characters,
so that no scanner finds a token in this file. A secret is caught when no eight characters of it are left;
a look-alike passes when nothing changes.
"""

import random
import re
import string
from typing import NamedTuple

from palace.ingest.redact import redact

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase + string.digits,
    "u": string.ascii_uppercase + "234567",
    "w": string.ascii_letters + string.digits + "-_",
}


class Sample(NamedTuple):
    template: str
    text: str
    secrets: list[str]

    def handled(self) -> bool:
        result = redact(self.text)
        if not self.secrets:
            return result == self.text
        around = re.sub("«.*?»", "", self.template)
        pieces = {s[at : at + 8] for s in self.secrets for at in range(max(1, len(s) - 7))}
        return not any(piece in result and piece not in around for piece in pieces)


def sample(template: str, seed: int = 0) -> Sample:
    rng = random.Random(f"{seed}{template}".encode(errors="replace"))
    text = re.sub(r"‹(\w)(\d+)›", lambda m: "".join(rng.choices(ALPHABETS[m[1]], k=int(m[2]))), template)
    return Sample(template, re.sub("[«»]", "", text), re.findall("«(.*?)»", text))


def pem(label: str, between: str = "\n", begin: bool = True, end: bool = True, secret: bool = True) -> str:
    body = [f"«{line}»" if secret else line for line in ["‹b64›"] * 4 + ["‹b18›=="]]
    return between.join([f"-----BEGIN {label}-----"] * begin + body + [f"-----END {label}-----"] * end)


def numbered(text: str, prefix: str) -> str:
    return "\n".join(prefix.format(number) + line for number, line in enumerate(text.split("\n"), 8))


def lines(text: str) -> list[str]:
    """One case a line, with ⏎ for a line break inside it."""
    return [line.replace("⏎", "\n") for line in text.strip().split("\n")]


UUID = "‹h8›-‹h4›-4‹h3›-a‹h3›-‹h12›"
JWT = "eyJ‹a33›.eyJ‹w80›.‹w43›"
TOKENS = [
    JWT,
    *"""AKIA‹u16› ASIA‹u16› ghp_‹a36› gho_‹a36› ghs_‹a36› github_pat_‹a22›_‹a59› glpat-‹w20› sk-‹a48›
    glpat-‹w40›.01.‹l9› sk-proj-‹w120› sk-ant-api03-‹w93›AA sk-or-v1-‹h64› sk_live_‹a24› rk_test_‹a60›
    whsec_‹a32› xoxb-‹d12›-‹d13›-‹a24› xapp-1-‹u11›-‹d13›-‹h64› AIza‹w35› ya29.‹w100› GOCSPX-‹w28› hf_‹a34›
    npm_‹a36› pypi-AgEI‹w90› dop_v1_‹h64› shpat_‹h32› SG.‹w22›.‹w43› SK‹h32› gsk_‹a52› xai-‹a80› hvs.‹w90›
    dckr_pat_‹w27› lin_api_‹a40› tskey-auth-‹a12›-‹a32› AGE-SECRET-KEY-1‹u58› ATATT3‹w180›=‹h8› dapi‹h32›
    ‹a3›8Q~‹w34› ‹a14›.atlasv1.‹a67› M‹a25›.‹w6›.‹w38› ‹h32›-us14 glsa_‹a32›_‹h8› sbp_‹h40›""".split(),
]
AROUND = ["Rotate «%s» today", '{"output":"done\\n«%s»\\n"}', "\x1b[32m«%s»\x1b[0m", "密钥«%s»。"]

# The rules were written against these.
SECRETS = [
    *(AROUND[at % len(AROUND)] % token for at, token in enumerate(TOKENS)),
    *(pem(f"{kind}PRIVATE KEY") for kind in ("", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED ")),
    pem("PGP PRIVATE KEY BLOCK"),
    pem("PRIVATE KEY", " "),
    pem("PRIVATE KEY", "\r\n"),
    pem("PRIVATE KEY", '\\n" +\n    "'),
    '{"private_key": "' + pem("PRIVATE KEY", "\\n") + '\\n"}',
    '{\\"private_key\\": \\"' + pem("PRIVATE KEY", "\\\\n") + '\\"}',
    *(numbered(pem("RSA PRIVATE KEY"), prefix) for prefix in ("{:6}\t", "{:05}| ", "{}→", "deploy/id:{}:", "+")),
    pem("RSA PRIVATE KEY", begin=False),
    pem("RSA PRIVATE KEY", end=False) + "\nThat is all that the log shows.",
    numbered(pem("RSA PRIVATE KEY", end=False), "{}: "),
    pem("RSA PRIVATE KEY").replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,‹h32›\n\n", 1),
    f"HEROKU_API_KEY=«{UUID}»",
    *lines(r"""
«MIIEvQIBADAN‹b52›»⏎«‹b64›»⏎«‹b64›»
tls.key: «LS0tLS1CRUdJTiBSU0EgUFJJ‹b200›»
postgres://edge:«not-a-real-password»@db.example.com/edge
redis://:«‹a16›»@cache:6379/0
mongodb+srv://app:«p@ss%2F‹a6›»@cluster0.example.net/?retryWrites=true
git clone https://oauth2:«‹a20›»@git.example.com/a/b.git
root:«hunter22»@tcp(db:3306)/shop
https://api.example.com/v1?api_key=«‹h32›»&page=2
https://a.blob.example.net/c?sv=2024-01-01&sig=«‹a40›%3D»
https://hooks.slack.com/services/T‹u8›/B‹u8›/«‹a24›»
https://discord.com/api/webhooks/‹d18›/«‹w68›»
https://api.telegram.org/bot‹d10›:«AA‹w33›»/getMe
Server=db;User Id=sa;Password=«Winter!sun»;Encrypt=true
AccountName=logs;AccountKey=«‹b86›==»;EndpointSuffix=example.net
export API_KEY=«‹a32›»
AWS_SECRET_ACCESS_KEY=«‹b40›»
aws_secret_access_key = «‹b40›»
PGPASSWORD=«swordfish» psql -h db
DB_PASS='«tr0ub4dor&3»'
MAILER_KEY=«‹h32›»
API_KEY_PROD=«‹a24›»
SECRET_KEY = 'django-insecure-«‹l20›(#^‹l20›»'
{"password": "«letmein»", "user": "ann"}
{\"client_secret\":\"«‹w32›»\"}
{"auths": {"registry": {"auth": "«‹b40›»"}}}
db:⏎  password: «marmalade»⏎  port: 5432
- name: DB_PASSWORD⏎  value: «‹a14›»
api_token: >-⏎  «‹a40›»
passphrase = "«purple monkey dishwasher»"
const apiKey = "«‹a28›»";
token := "«‹h40›»"
password: str = "«hunter22»"
os.environ["SERVICE_TOKEN"] = "«‹a30›»"
headers.set("X-Api-Key", "«‹a32›»")
'password' => '«s3cr3t!»',
<password>«sunflower»</password>
spring.datasource.password=«sunflower»
//registry.example.com/:_authToken=«‹a36›»
deploy --token «‹a32›» --yes
deploy --password=«sunflower»
mysql -u root -p«‹a10›» shop
curl -s -u admin:«sunflower» https://example.com
sshpass -p '«sunflower»' ssh host
docker login -u ann -p «‹a14›» registry.example.com
redis-cli -h cache -a «‹a14›» ping
machine example.com login ann password «sunflower»
CREATE USER ann IDENTIFIED BY '«sunflower»';
ALTER ROLE ann WITH PASSWORD '«sunflower»';
Authorization: Bearer «‹w40›»
curl -H "Authorization: Basic «‹b22›==»" https://example.com
x-api-key: «‹a40›»
Cookie: theme=dark; sid=«‹a32›»; csrf=«‹h32›»
Set-Cookie: session=«‹w48›»; Path=/; HttpOnly
The password is «Tr0ub4dor».
the password for the staging db is `«blue-Otter-42»`
My API key is «‹a32›», can you try it?
**Password:** «hunter22»
"""),
]
LOOK_ALIKES = [
    *(pem(label, secret=False) for label in ("CERTIFICATE", "PUBLIC KEY", "RSA PUBLIC KEY", "PGP SIGNATURE")),
    f"request {UUID} failed",
    f'{{"key": "{UUID}"}}',
    f"Idempotency-Key: {UUID}",
    *lines(r"""
commit ‹h40›
image@sha256:‹h64›
"integrity": "sha512-‹b86›=="
cache_key = "‹h32›"
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5‹b48› ann@laptop
PUBLIC_KEY=‹b43›=
STRIPE_PUBLISHABLE_KEY=pk_live_‹a24›
ses_‹a26› msg_‹a26› toolu_01‹a22›
data:image/png;base64,iVBORw0KGgo‹b200›
"nextPageToken": "‹a40›"
password_hash = "‹h64›"
token: string;
password: Optional[str] = None
  password: string
def login(user: str, password: str) -> Token:
max_tokens = 4096
"input_tokens": 1234567890
apiKey = getApiKey()
const token = response.data.access_token;
password = os.environ["DB_PASSWORD"]
connect(user=user, password=password)
{ password: hashedPassword, token: refreshToken }
if password == confirmation:
secret = base64.b64decode(raw)
export API_KEY=$OPENAI_API_KEY
PASSWORD="${DB_PASSWORD:-}"
TOKEN=$(cat ~/.token)
token: ${{ secrets.GITHUB_TOKEN }}
password: "{{ vault_db_password }}"
Authorization: Bearer $TOKEN
Authorization: Bearer <token>
postgres://user:password@localhost/db
postgres://app:${DB_PASSWORD}@db/app
API_KEY=your-api-key-here
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
ANTHROPIC_API_KEY=sk-ant-...
password: ********
PASSWORD_FILE=/run/secrets/db
PWD=/home/dev/src
secretName: billing-tls-2024
token_url = "https://example.com/oauth2/token"
tokenizer = "bert-base-uncased"
token_expires: 2025-03-01T10:00:00Z
{"password": "Enter your password"}
http://localhost:3000/@vite/client
ssh://git@example.com:22/a/b.git
class="sk-folding-cube-animation-container"
hf_hub_download_with_retries_enabled()
npm_config_registry_timeout_maximum
mkdir -p build && mysql -u root -p shop
docker login --password-stdin registry.example.com
Cookie: theme=dark; lang=en
The password is incorrect.
getpass("Password: ").strip()
The secret is to keep functions short.
The token is refreshed every 3600 seconds.
Passwords are hashed, and the password is bcrypt-hashed before it is stored.
It starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.
PASS: test_login_2fa (0.03s)
Author: Ann Example <ann@example.com>
"""),
]

# Written once the rules were finished, and measured before any fix: see docs/secrets.md.
# Some fixes followed, so a new unbiased figure needs a new batch.
LATER_SECRETS = lines(r"""
kubectl create secret generic db --from-literal=password=«‹a14›»
docker run -e MYSQL_ROOT_PASSWORD=«rootroot» -p 3306:3306 mysql:8
ENV NPM_TOKEN «‹a36›»
$env:AZURE_CLIENT_SECRET = "«‹w34›»"
set -gx MISTRAL_API_KEY «‹a32›»
aws configure set aws_secret_access_key «‹b40›»
"SessionToken": "«IQoJb3JpZ2luX2Vj‹b300›»",
gh secret set DEPLOY_TOKEN --body "«‹a40›»"
helm install app ./chart --set auth.adminPassword=«‹a12›»
openssl pkcs12 -export -passout pass:«sunflower» -out a.p12
ldapsearch -D cn=admin -w «Gr33nTea» -b dc=example
amqps://worker:«‹a20›»@mq.example.com:5671/prod
jdbc:postgresql://db:5432/app?user=app&password=«orchard»&ssl=true
https://«‹h32›»@o4505.ingest.sentry.io/45051
pip install --index-url https://ci:«‹w24›»@pypi.example.com/simple lib
requests.get(url, auth=("ann", "«Blu3berry!»"))
smtp.login("ann@example.com", "«‹l16›»")
define('DB_PASSWORD', '«‹a12›#k»');
private static final String CLIENT_SECRET = "«‹a40›»";
let api_key: &str = "«‹a32›»";
jwt.sign(payload, "«‹a32›»", { expiresIn: "1h" })
client = Client(api_key="«‹l40›»", timeout=30)
<add key="SmtpPassword" value="«Mail!2024»" />
<input type="password" name="pw" value="«hunter22»">
config :app, secret_key_base: "«‹b64›»"
resource "db" "main" {⏎  master_password = "«Plum-tree-88»"⏎}
[client]⏎user = backup⏎password = «nightowl»
PrivateKey = «‹b43›=»
client-key-data: «LS0tLS1CRUdJTiBFQyBQUklW‹b160›»
data:⏎  postgres-password: «‹a15›=»
environment:⏎  - REDIS_PASSWORD=«cachecow»
+  webhookSecret: '«‹h48›»',
.env.local:4:NEXTAUTH_SECRET=«‹b43›=»
PRIVATE-TOKEN: «‹w20›»
> Proxy-Authorization: Basic «‹a28›»
{'Authorization': 'Token «‹h40›»'}
Ocp-Apim-Subscription-Key: «‹h32›»
curl -b "connect.sid=«s%3A‹a32›.‹a43›»" localhost:3000
GET /callback?state=x&access_token=«‹w60›» HTTP/1.1
redirect=%2Fapp%3Ftoken%3D«ghp_‹a36›»
otpauth://totp/Example:ann?secret=«‹u32›»&issuer=Example
Fix 401 with «sk-svcacct-‹w100›»
Error: Incorrect API key provided: «‹a40›».
Root Token: «hvs.‹a24›»
Unseal Key 1: «‹b44›»
I changed the admin password to «Maple#Syrup9» yesterday.
log in as admin / «Qwerty!234»
use this token: «‹a40›»
the wifi password is «correcthorsebatterystaple»
Das Passwort ist «Sommer2024!»
| staging | deploy | «‹a16›» |
{"kty":"EC","crv":"P-256","d":"«‹w43›»"}
ETH_PRIVATE_KEY=«0x‹h64›»
DD_APP_KEY: «‹h40›»
""")
LATER_LOOK_ALIKES = lines(r"""
Merge: ‹h7› ‹h7›
golang.org/x/oauth2 v0.21.0 h1:‹b43›=
"node_modules/js-tokens": { "version": "4.0.0" }
"jsonwebtoken": "^9.0.2",
secretstorage==3.3.3
passlib = "1.7.4"
ETag: "‹h32›"
traceparent: 00-‹h32›-‹h16›-01
ED25519 key fingerprint is SHA256:‹b43›.
gpg --recv-keys ‹h40›
kms_key_id = "arn:aws:kms:eu-north-1:‹d12›:key/‹h32›"
client_id: ‹a32›
key: ${{ runner.os }}-pip-${{ hashFiles('**/lock') }}
key: v2-deps-‹h40›
<li key="row-‹a20›">
const STORAGE_KEY = "app.settings.v2";
FOREIGN KEY (token_id) REFERENCES tokens(id)
password VARCHAR(255) NOT NULL,
password = models.CharField(max_length=128)
Password string `json:"password" binding:"required,min=8"`
pub secret: Option<Vec<u8>>,
token: Uint8Array;
secret: Base64String
const password = req.body.password1;
user.password = password2
self.api_key = api_key or settings.API_KEY
credentials: "same-origin",
fetch(url, { headers: { Authorization: `Bearer ${jwt}` } })
eos_token = "<|endoftext|>"
Unexpected token '<' at position 1024
Token usage: 12,345 in, 678 out
PASSWORD_MIN_LENGTH=12
PasswordAuthentication no
use_password: true
existingSecret: postgres-credentials
secrets: inherit
"forgotPassword": "Forgot?"
RESET_PASSWORD = "auth/reset"
Enter password: ⏎Access denied for user 'root'@'localhost' (using password: YES)
FATAL: password authentication failed for user "app"
src/auth/password.ts:142:7 - error TS2322
tests/test_password.py::test_reset_24h PASSED
ssh -i ~/.ssh/id_ed25519 -p 2222 deploy@host
docker build --secret id=npmrc,src=.npmrc .
curl -u "$USER:$PASS" https://example.com
redis://localhost:6379/0 and mail ann@example.com
The password was reset on 2024-05-02.
The password is 12 characters long.
The key is idempotency: retries must not charge twice.
Top secret: nobody reads the docs.
Use a bearer token (RFC6750) for OAuth2.
passed=128 failed=0 bypass=enabled
""")

# Later cases that are still wrong, by their start.
KNOWN_MISSES = (
    "openssl ",
    "ldapsearch ",
    "jwt.sign(",
    "<input ",
    "curl -b ",
    "log in as ",
    "Das ",
    "| ",
    '{"kty"',
)
KNOWN_FALSE_ALARMS = ("user.password = ", "docker build ")
