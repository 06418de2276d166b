// Runs a Jenkinsfile's stages in Groovy, without Jenkins: its `sh` steps for real and as Jenkins
// does, and the rest only so far as to print them. An unknown step is an error.
class Pipeline {
  Map<String, String> variables = [:]
  int exitCode

  void run(Closure body) { body.rehydrate(this, this, this)() }

  def pipeline(Closure body) { run(body) }
  def stages(Closure body) { run(body) }
  def post(Closure body) { run(body) }
  def always(Closure body) { run(body) }
  def steps(Closure body) { run(body) }
  def environment(Closure body) { run(body) }
  def stage(String name, Closure body) { if (exitCode == 0) run(body) }

  def agent(Closure ignored) {}
  def options(Closure ignored) {}
  def parameters(Closure ignored) {}

  def credentials(String id) { "${System.getenv('CREDENTIALS')}/$id" }
  def propertyMissing(String name, value) { variables[name] = value as String }

  def sh(String script) {
    def process = new ProcessBuilder('/bin/sh', '-xec', script).inheritIO()
    process.environment().putAll(variables)
    exitCode = process.start().waitFor()
  }
  def archiveArtifacts(Map arguments) { println "published $arguments.artifacts" }
  def junit(Map arguments) { println "published $arguments.testResults" }
}

def pipeline = new Pipeline()
pipeline.run(new GroovyShell().evaluate("return {\n${new File(args[0]).text}\n}"))
System.exit(pipeline.exitCode)
