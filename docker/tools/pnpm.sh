install_npm pnpm
