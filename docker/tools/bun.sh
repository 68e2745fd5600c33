install_npm bun
