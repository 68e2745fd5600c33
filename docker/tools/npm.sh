install_npm npm
