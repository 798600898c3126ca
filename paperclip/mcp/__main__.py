from paperclip.mcp.server import main

main()
