# All of ETH/UCY and a hundred simulated sites: it trains the shipped model
_target_: kinesica.crowd.simulation.sites.eth_ucy_and_sites
