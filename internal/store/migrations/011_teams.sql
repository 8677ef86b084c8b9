-- Locks and limits

-- Figures and the inbox

-- Events

-- Tokens and grants

-- Connections and links

-- Scripts

-- Results that any replica can give
