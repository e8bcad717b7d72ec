const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = async () => {
  const command = workspace.getConfiguration("tdsl").get("tjcPath");
  client = new LanguageClient(
    "tdsl",
    "tjc",
    { command, args: ["lsp"] },
    { documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "tdsl" })) },
  );
  await client.start();
};

exports.deactivate = () => client?.stop();
