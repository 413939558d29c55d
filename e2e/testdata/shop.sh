# Makes the repository in the current folder a Node project whose tests pass only
# with its submodule, its installed packages and its ignored .env.
set -e
git init -q ../money
(
	cd ../money
	echo '{"name": "money", "version": "1.0.0"}' >package.json
	echo 'exports.dollars = (cents) => "$" + (cents / 100).toFixed(2);' >index.js
	git add . && git commit -qm "Format cents"
)
git -c protocol.file.allow=always submodule -q add "$PWD/../money" vendor/money

mkdir src test
echo '{"name": "shop", "scripts": {"test": "node --test test/*.js"}, "dependencies": {"money": "file:vendor/money"}}' >package.json
cat >src/price.js <<'END'
const { dollars } = require("money");
exports.total = (cups) => dollars(cups * 300);
END
cat >test/price.js <<'END'
const assert = require("node:assert");
assert.equal(require("../src/price").total(2), "$6.00");
assert.match(require("node:fs").readFileSync(".env", "utf8"), /SHOP=cafe/);
END
echo SHOP=cafe >.env
echo .env >.worktreeinclude
printf '.env\nnode_modules\n' >.gitignore
printf 'setup = "npm ci --offline --no-audit --no-fund"\ncheck = "npm test"\n' >.reins.toml
npm install --silent --offline --no-audit --no-fund
git add . && git commit -qm "Open the shop"
